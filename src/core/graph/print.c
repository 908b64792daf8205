/* A graph as an outline, or as DOT. Arrays are named a1, a2 and so on, by where they begin. */
#include <inttypes.h>

#include "base/text.h"
#include "core/graph/outline.h"
#include "core/kernel/module.h"

typedef struct printer {
    hri_outline outline;
    hri_map arrays;
    hri_text text, label; /* a label has a line for the work, and may have one for its shape */
} printer;

static void add_array(printer *self, const hri_operand *operand, size_t element_size) {
    const uintptr_t *known = hri_map_find(&self->arrays, &operand->begin, sizeof operand->begin);
    const size_t number = known ? *known : self->arrays.count + 1;
    if (!known &&
        hri_map_set(&self->arrays, &operand->begin, sizeof operand->begin, number) != HR_OK)
        self->label.status = HR_ERROR_OUT_OF_MEMORY;
    hri_text_format(&self->label, "a%zu[", number);
    for (int axis = 0; operand->tensor && axis < operand->tensor->rank; axis++)
        hri_text_format(&self->label, "%s%" PRId64, axis ? "x" : "", operand->tensor->shape[axis]);
    if (!operand->tensor)
        hri_text_format(&self->label, "%zu%s",
                        (operand->end - operand->begin) / (element_size ? element_size : 1),
                        element_size ? "" : " B");
    hri_text_add(&self->label, "]");
}

static void add_value(printer *self, const hri_family *family, const hri_parameter *parameter,
                      const char *bytes) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } value = {0};
    const unsigned size = parameter->size, unused = 64 - 8 * size;
    const bool is_scalar = parameter->kind == HRI_PARAMETER_SCALAR;
    if (size > sizeof value || parameter->kind == HRI_PARAMETER_STRUCT) {
        hri_text_format(&self->label, "{%u B}", size);
        return;
    }
    memcpy(&value, bytes, size);
    /* A handle is a small number on a GPU, so only its type tells it from a size. */
    const uintptr_t *condition = strcmp(parameter->type_name, "unsigned long long") == 0
                                     ? hri_map_find(&family->by_condition, &value, size)
                                     : NULL;
    if (condition)
        hri_text_format(&self->label, "condition %zu", (size_t)*condition);
    else if (is_scalar && parameter->dtype.code == HR_FLOAT && size > 2)
        hri_text_format(&self->label, "%g", size == 4 ? value.single : value.twice);
    else if (is_scalar && parameter->dtype.code == HR_INT)
        hri_text_format(&self->label, "%" PRId64, (int64_t)(value.bits << unused) >> unused);
    else if (is_scalar && (parameter->dtype.code == HR_UINT || parameter->dtype.code == HR_BOOL))
        hri_text_format(&self->label, "%" PRIu64, value.bits);
    else
        hri_text_format(&self->label, "%#" PRIx64, value.bits);
}

static void add_sizes(hri_text *label, const char *name, const uint32_t sizes[3]) {
    hri_text_format(label, "%s %u", name, sizes[0]);
    for (int axis = 1; axis < 3 && (sizes[axis] > 1 || sizes[2] > 1); axis++)
        hri_text_format(label, "x%u", sizes[axis]);
}

static void add_kernel(printer *self, const hri_entry *entry) {
    const hri_command *command = &entry->work->command;
    const hri_kernel_command *kernel = &command->op.kernel;
    const hri_operand *operand = command->operands, *end = operand + command->op.range_count;
    hri_text_format(&self->label, "%s(%s", kernel->name, command->function ? "" : "...");
    for (size_t i = 0; command->function && i < command->function->signature->count; i++) {
        const hri_parameter *parameter = &command->function->signature->parameters[i];
        if (i) hri_text_add(&self->label, ", ");
        if (operand < end && operand->parameter == i) {
            if (!operand->is_written) hri_text_add(&self->label, "const ");
            add_array(self, operand++, parameter->element_size);
        } else {
            add_value(self, entry->node->graph->family, parameter,
                      (char *)kernel->parameters + command->function->offsets[i]);
        }
    }
    add_sizes(&self->label, ")\ngrid", kernel->grid);
    add_sizes(&self->label, ", block", kernel->block);
    if (kernel->cluster[0]) add_sizes(&self->label, ", cluster", kernel->cluster);
    if (kernel->shmem_size) hri_text_format(&self->label, ", shared %u B", kernel->shmem_size);
    if (kernel->is_cooperative) hri_text_add(&self->label, ", cooperative");
}

static const char *label_of(printer *self, const hri_entry *entry) {
    const hri_work *work = entry->work;
    const hri_command *command = &work->command;
    const int kind = work->command.op.kind;
    hri_text *label = &self->label;
    label->size = 0;
    hri_text_format(label, "%zu: %s", entry->node->number, work->is_foreign ? "foreign " : "");
    if (kind == HR_NODE_KERNEL)
        add_kernel(self, entry);
    else
        hri_text_add(label, hri_kind_name(kind));
    for (size_t i = 0;
         kind != HR_NODE_KERNEL && kind != HR_NODE_HOST && i < command->op.range_count; i++) {
        hri_text_add(label, i ? " from " : " ");
        add_array(self, &work->operands[i], 0);
    }
    if (kind == HR_NODE_FILL) hri_text_format(label, " with %#x", command->op.fill.pattern);
    if (kind == HR_NODE_COPY &&
        (work->is_foreign || command->op.copy.rows * command->op.copy.slices > 1))
        hri_text_format(label, "\n%zu x %zu x %zu B", command->op.copy.slices,
                        command->op.copy.rows, command->op.copy.width);
    if (work->condition)
        hri_text_format(label, " condition %zu",
                        (size_t)*hri_map_find(&work->condition->graph->family->by_condition,
                                              &work->command.op.condition, sizeof(uint64_t)));
    return hri_text_string(label);
}

static void add_title(hri_text *text, int kind, size_t branch) {
    if (kind == HR_NODE_SWITCH)
        hri_text_format(text, "case %zu", branch);
    else
        hri_text_add(text, kind == HR_NODE_WHILE || kind == HR_NODE_CHILD ? "body"
                           : branch                                       ? "else"
                                                                          : "then");
}

static size_t number_before(const printer *self, const hri_entry *entry, size_t edge) {
    const size_t index = self->outline.edges.items[entry->first_edge + edge];
    return self->outline.entries.items[index].node->number;
}

/* The index past the entries, from `at` on, that are in one body of `parent`. */
static size_t end_of_body(const printer *self, const hri_entry *parent, size_t at, size_t branch) {
    while (at < parent->end && self->outline.entries.items[at].branch == branch)
        at = self->outline.entries.items[at].end;
    return at;
}

static void print_outline(printer *self, size_t at, size_t end) {
    for (hri_text *text = &self->text; at < end;) {
        const hri_entry *entry = &self->outline.entries.items[at++];
        const int indent = 2 + 4 * entry->depth;
        hri_text_format(text, "%*s", indent, "");
        for (const char *each = label_of(self, entry); *each; each++)
            hri_text_append(text, *each == '\n' ? " " : each, 1);
        for (size_t i = 0; i < entry->edge_count; i++)
            hri_text_format(text, "%s%zu", i ? ", " : "; after ", number_before(self, entry, i));
        hri_text_add(text, "\n");
        for (size_t branch = 0; branch < entry->node->body_count; branch++) {
            const size_t first = at;
            hri_text_format(text, "%*s", indent + 2, "");
            add_title(text, entry->work->command.op.kind, branch);
            hri_text_add(text, ":\n");
            at = end_of_body(self, entry, first, branch);
            print_outline(self, first, at);
        }
    }
}

static void add_escaped(hri_text *text, const char *label) {
    for (; *label; label++) {
        if (*label == '"' || *label == '\\' || *label == '\n') hri_text_add(text, "\\");
        if (*label == '&')
            hri_text_add(text, "&amp;");
        else
            hri_text_append(text, *label == '\n' ? "n" : label, 1);
    }
}

static void print_dot(printer *self, size_t at, size_t end) {
    for (hri_text *text = &self->text; at < end;) {
        const hri_entry *entry = &self->outline.entries.items[at++];
        const size_t number = entry->node->number;
        hri_text_format(text, "  n%zu [label=\"", number);
        add_escaped(text, label_of(self, entry));
        hri_text_format(text, "\"%s];\n",
                        entry->work->command.op.kind == HR_NODE_KERNEL ? "" : ", style=rounded");
        for (size_t i = 0; i < entry->edge_count; i++)
            hri_text_format(text, "  n%zu -> n%zu;\n", number_before(self, entry, i), number);
        for (size_t branch = 0; branch < entry->node->body_count; branch++) {
            const size_t first = at;
            at = end_of_body(self, entry, first, branch);
            hri_text_format(text, "  subgraph cluster_%zu_%zu {\n  label=\"", number, branch);
            add_title(text, entry->work->command.op.kind, branch);
            hri_text_add(text, "\";\n");
            print_dot(self, first, at);
            hri_text_add(text, "  }\n");
            if (first < at)
                hri_text_format(text, "  n%zu -> n%zu [style=dashed, lhead=cluster_%zu_%zu];\n",
                                number, self->outline.entries.items[first].node->number, number,
                                branch);
        }
    }
}

static hr_status print(printer *self, hr_graph *graph, hr_graph_format format, char **text) {
    HRI_TRY(hri_outline_take(graph, &self->outline));
    const size_t count = self->outline.entries.count;
    if (format == HR_GRAPH_DOT) {
        hri_text_add(&self->text,
                     "digraph {\n  compound=true;\n  labeljust=l;\n  fontname=Helvetica;\n"
                     "  node [shape=box, fontname=Helvetica, fontsize=11];\n");
        print_dot(self, 0, count);
        hri_text_add(&self->text, "}\n");
    } else {
        hri_text_format(&self->text, "graph of %zu node%s on %s\n", count, count == 1 ? "" : "s",
                        graph->family->device->label);
        print_outline(self, 0, count);
    }
    HRI_TRY(self->label.status);
    return hri_text_take(&self->text, text);
}

hr_status hr_graph_print(hr_graph *graph, hr_graph_format format, char **text) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(text);
    if ((unsigned)format > HR_GRAPH_DOT)
        return hri_fail(HR_ERROR_INVALID, "%d is not an hr_graph_format", (int)format);
    printer self = {0};
    const hr_status status = HRI_GRAPH_LOCKED(print(&self, graph, format, text));
    hri_outline_free(&self.outline);
    hri_map_free(&self.arrays);
    hri_text_free(&self.text);
    hri_text_free(&self.label);
    return status;
}

hr_status hr_graph_print_native(hr_graph *graph, const char *path, uint32_t flags) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(path);
    hr_device *device = graph->family->device;
    HRI_TRY(hri_check_graph(graph));
    if (!device->backend.graph->print)
        return hri_fail(HR_ERROR_UNSUPPORTED, "the CPU device has no driver to print a graph");
    return HRI_GRAPH_LOCKED(HRI_CALL(device, graph->print, graph->native, path, flags));
}
