/* A probe for a kernel that is not there fails the whole compile. So failed probes are dropped and
 * the compile is run again; and kernels that the code turns out to have are probed in a last run.
 * A signature is tied to a kernel by the lowered name that the compiler gives for the very same
 * expression, so a wrong guess can cost time but cannot give a wrong signature. */
#include "compile/probe/probe.h"

#include "base/map.h"
#include "compile/embedded.h"
#include "compile/image/code.h"
#include "compile/image/image.h"
#include "compile/image/origins.h"
#include "compile/image/overlap.h"
#include "compile/lexer.h"
#include "compile/types/type.h"

#define MARKER "__hr_probe"

typedef enum probe_kind {
    REQUESTED, /* a name expression, which is named even when it is not probed */
    KERNEL,
    VARIABLE /* naming one also keeps the compiler from removing it */
} probe_kind;

typedef struct probe {
    const char *address; /* a C++ expression */
    const char *name;    /* as written by the user, or NULL */
    probe_kind kind;
    bool is_active;
} probe;

typedef struct prober {
    const hri_probe_job *job;
    HRI_VECTOR(probe) probes;
    hri_map addresses; /* the set of those in `probes` */
    hri_strings pool;
} prober;

typedef struct outcome {
    hri_text code, log, ptx;
    hri_symbol_list symbols;
    hri_code_facts facts;
} outcome;

static void free_outcome(outcome *out) {
    hri_text_free(&out->code);
    hri_text_free(&out->ptx);
    hri_text_free(&out->log);
    hri_symbol_list_free(&out->symbols);
    *out = (outcome){0};
}

static hr_status add_probe(prober *p, const char *address, const char *name, probe_kind kind) {
    if (!address) return HR_ERROR_OUT_OF_MEMORY;
    if (hri_map_find(&p->addresses, address, strlen(address))) return HR_OK;
    HRI_TRY(hri_map_set(&p->addresses, address, strlen(address), 0));
    return HRI_PUSH(&p->probes, (probe){address, name, kind, true});
}

static hr_status add_first_probes(prober *p) {
    const hri_strings *requested = p->job->name_expressions;
    const hri_outline *outline = p->job->outline;
    for (size_t i = 0; i < requested->count; i++) {
        const char *name = requested->items[i];
        const hri_lexer first = hri_lex(name);
        const bool is_address =
            hri_lex_is(&first, "&") || hri_lex_is(&first, "(") || hri_lex_is(&first, "static_cast");
        HRI_TRY(
            add_probe(p, hri_strings_join(&p->pool, is_address ? "" : "&", name), name, REQUESTED));
    }
    for (size_t i = 0; i < outline->kernels.count; i++) {
        const hri_outlined_kernel *each = &outline->kernels.items[i];
        if (!each->template)
            HRI_TRY(
                add_probe(p, hri_strings_join(&p->pool, "&::", each->name), each->name, KERNEL));
    }
    for (size_t i = 0; i < outline->variables.count; i++) {
        const hri_outlined_variable *each = &outline->variables.items[i];
        if (!each->is_const)
            HRI_TRY(add_probe(p, hri_strings_join(&p->pool, "&::", each->name), NULL, VARIABLE));
    }
    return HR_OK;
}

/* The cast picks one of several overloads. */
static hr_status add_probe_for(prober *p, const char *lowered_name) {
    hri_type_pool types = {0};
    const hri_entity entity = hri_demangle(&types, lowered_name);
    hri_text address = {.status = types.status};
    if (entity.parameters) {
        hri_text_add(&address, "static_cast<void (*)(");
        hri_type_print(entity.parameters, &address);
        hri_text_add(&address, ")>");
    }
    hri_text_add(&address, "(&::");
    if (entity.name)
        hri_type_print(entity.name, &address);
    else
        hri_text_add(&address, lowered_name);
    hri_text_add(&address, ")");
    hri_type_pool_free(&types);
    return add_probe(p, hri_strings_take(&p->pool, &address), NULL, KERNEL);
}

/* Each probe is a "file" of its own, so that the log says which one failed. */
static void write_probes(const prober *p, bool is_probing, hri_text *source,
                         hri_strings *expressions) {
    hri_text_add(source, p->job->source);
    bool has_header = false;
    for (size_t i = 0; i < p->probes.count; i++) {
        const probe *each = &p->probes.items[i];
        if (each->kind == REQUESTED) hri_strings_add(expressions, each->address);
        if (!each->is_active || !is_probing) continue;
        if (!has_header)
            hri_text_format(source, "\n\n#line 1 \"" MARKER "\"\n%s", hri_probe_header.text);
        has_header = true;
        hri_text_format(source,
                        "#line 1 \"" MARKER "_%zu\"\n"
                        "typedef decltype(" MARKER "::__describe(%s)) " MARKER "_%zu_types;\n",
                        i, each->address, i);
        hri_text expression = {0};
        if (each->kind == VARIABLE) hri_strings_add(expressions, each->address);
        if (each->kind == KERNEL) {
            hri_text_format(source,
                            "typedef decltype(" MARKER "::__pointer(%s)) " MARKER "_%zu_pointer;\n",
                            each->address, i);
            hri_text_format(&expression, "static_cast<" MARKER "_%zu_pointer>(%s)", i,
                            each->address);
            hri_strings_take(expressions, &expression);
        }
        hri_text_format(&expression, "&" MARKER "::__name<" MARKER "_%zu_types>", i);
        hri_strings_take(expressions, &expression);
    }
}

static hr_status add_symbol(const probe *each, const char *lowered_name, const char *probe_name,
                            hri_symbol_list *symbols) {
    hri_signature *signature = NULL;
    bool is_kernel = false;
    if (probe_name) HRI_TRY(hri_probe_decode(probe_name, &signature, &is_kernel));
    /* Only an extern "C" kernel needs the guess, for its namespace; the guess may be a macro. */
    const char *bare = each->name ? strrchr(each->name, ':') : NULL;
    const bool keeps_name =
        each->kind == REQUESTED || (bare && strcmp(bare + 1, lowered_name) == 0);
    hr_status status = hri_symbol_list_add(symbols, keeps_name ? each->name : NULL, lowered_name,
                                           is_kernel || each->kind == KERNEL, signature);
    hri_release(signature);
    return status;
}

static hr_status collect(const prober *p, bool is_probing, const hri_strings *lowered,
                         outcome *out) {
    char **next = lowered->items;
    for (size_t i = 0; i < p->probes.count; i++) {
        const probe *each = &p->probes.items[i];
        const bool is_probed = each->is_active && is_probing;
        if (!is_probed && each->kind != REQUESTED) continue;
        HRI_TRY(add_symbol(each, next[0], is_probed ? next[1] : NULL, &out->symbols));
        next += 1 + is_probed;
    }
    return hri_code_inspect(out->code.data, out->code.size, &out->symbols, &out->facts);
}

static hr_status run(const prober *p, hri_purpose purpose, bool is_probing, outcome *out) {
    hri_text source = {0};
    hri_strings expressions = {0}, lowered = {0};
    free_outcome(out);
    write_probes(p, is_probing, &source, &expressions);
    hr_status status = source.status != HR_OK ? source.status : expressions.status;
    if (status == HR_OK)
        status = p->job->compile(p->job->compiler,
                                 &(hri_run){purpose, source.data, &expressions, &out->code,
                                            &out->log, &lowered, &out->ptx});
    if (status == HR_OK) status = collect(p, is_probing, &lowered, out);
    hri_text_free(&source);
    hri_strings_free(&expressions);
    hri_strings_free(&lowered);
    return status;
}

/* Turns off the probes from `first` on that the log names. Says if any was on. */
static bool drop_named(prober *p, size_t first, const char *log) {
    bool has_dropped = false;
    for (const char *at = strstr(log, MARKER "_"); at; at = strstr(at, MARKER "_")) {
        at += strlen(MARKER "_");
        const size_t index = hri_is_digit(*at) ? strtoul(at, NULL, 10) : SIZE_MAX;
        if (index < first || index >= p->probes.count) continue;
        has_dropped |= p->probes.items[index].is_active;
        p->probes.items[index].is_active = false;
    }
    return has_dropped;
}

static bool drop_all(prober *p, size_t first) {
    bool has_dropped = false;
    for (size_t i = first; i < p->probes.count; i++) {
        has_dropped |= p->probes.items[i].is_active;
        p->probes.items[i].is_active = false;
    }
    return has_dropped;
}

/* Whether the compiler stopped before it came to the probes, as it does for host code. */
static bool stopped_early(const char *log) {
    return !strstr(log, MARKER) && (strstr(log, "JIT mode") || strstr(log, "catastrophic error") ||
                                    strstr(log, "fatal error"));
}

/* A compiler stops after so many errors, so it can take several runs to find each bad probe. */
static hr_status run_dropping(prober *p, size_t first, outcome *out) {
    enum { MOST_RUNS = 4 };
    for (int runs = 1;; runs++) {
        const hr_status status = run(p, HRI_TO_BUILD, true, out);
        const char *log = hri_text_string(&out->log);
        if (status != HR_ERROR_COMPILE || stopped_early(log)) return status;
        if (!(runs < MOST_RUNS && drop_named(p, first, log)) && !drop_all(p, first)) return status;
    }
}

/* A lowered name that settles every parameter saves a run. */
static hr_status sign_by_name(const hri_symbol_list *symbols) {
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].is_kernel && !symbols->items[i].signature)
            HRI_TRY(hri_signature_from_name(symbols->items[i].lowered_name,
                                            &symbols->items[i].signature));
    return HR_OK;
}

static hr_status probe_missed_kernels(prober *p, outcome *out) {
    const size_t first = p->probes.count;
    outcome listed = {0};
    hr_status status = sign_by_name(&out->symbols);
    if (status == HR_OK && p->job->needs_listing) status = run(p, HRI_TO_LIST, false, &listed);
    const hri_symbol_list *all = p->job->needs_listing ? &listed.symbols : &out->symbols;
    for (size_t i = 0; i < all->count && status == HR_OK; i++) {
        const hri_symbol *known = hri_symbol_list_find(&out->symbols, all->items[i].lowered_name);
        if (all->items[i].is_kernel && (!known || !known->signature))
            status = add_probe_for(p, all->items[i].lowered_name);
    }
    free_outcome(&listed);
    if (status != HR_OK || p->probes.count == first) return status;
    HRI_TRY(run_dropping(p, first, out));
    return sign_by_name(&out->symbols);
}

/* Some code builds only when it is optimised. Its parameters then go without names or fields. */
static hr_status name_parameters(const prober *p, outcome *out) {
    bool has_doubts;
    HRI_TRY(hri_name_from_outline(p->job->outline, &out->symbols, &has_doubts));
    if (!has_doubts) return HR_OK;
    outcome debug = {0};
    hr_status status = run(p, HRI_TO_DEBUG, false, &debug);
    if (status == HR_OK) status = hri_name_from_debug(debug.code.data, &out->symbols);
    free_outcome(&debug);
    return status == HR_ERROR_COMPILE ? HR_OK : status;
}

/* A probe can draw a warning, as for a deprecated kernel. The user gets the log without it. */
static hr_status clean_log(const prober *p, outcome *out) {
    if (!strstr(hri_text_string(&out->log), MARKER)) return HR_OK;
    outcome plain = {0};
    const hr_status status = run(p, HRI_TO_BUILD, false, &plain);
    hri_text_free(&out->log);
    out->log = plain.log;
    plain.log = (hri_text){0};
    free_outcome(&plain);
    return status;
}

hr_status hri_probe_compile(const hri_probe_job *job, hri_image *image) {
    prober p = {.job = job};
    outcome out = {0};
    hr_status status = add_first_probes(&p);
    if (status == HR_OK) status = run_dropping(&p, 0, &out);
    if (status == HR_OK) status = probe_missed_kernels(&p, &out);
    enum { PORTABLE_SHARED = 48 << 10, SYSTEM_SHARED = 1 << 10 };
    if (status == HR_OK && job->limits_shared &&
        out.facts.most_shared > PORTABLE_SHARED + SYSTEM_SHARED)
        status =
            hri_fail(HR_ERROR_COMPILE,
                     "ptxas has given a kernel %llu bytes of static shared memory, and the "
                     "limit is %d; declare it `extern __shared__`, and give the launch a "
                     "shmem_size, or name the arch sm_90a",
                     (unsigned long long)out.facts.most_shared - SYSTEM_SHARED, PORTABLE_SHARED);
    if (status == HR_OK) status = name_parameters(&p, &out);
    const char *ptx = image->is_for_cpu ? out.code.data : out.ptx.data;
    if (status == HR_OK && ptx) status = hri_trace_kernels(ptx, &out.symbols);
    if (status == HR_OK && ptx) status = hri_prove_writes(ptx, &out.symbols);
    if (status == HR_OK && ptx) status = hri_overlap_note(ptx, &out.symbols);
    if (status == HR_OK) status = clean_log(&p, &out);
    if (status == HR_OK)
        status = hri_image_fill(image, &out.code, &out.log, &out.symbols, &out.facts);
    free_outcome(&out);
    free(p.probes.items);
    hri_map_free(&p.addresses);
    hri_strings_free(&p.pool);
    return status;
}
