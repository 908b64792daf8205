/* The symbols of a cubin. The driver is given no size, so every table is checked against it here.
 */
#include <elf.h>

#include "compile/image/code.h"
#include "compile/lexer.h"

enum {
    CUDA_MACHINE = 190,
    CUDA_OBJECT = 13,  /* the type of a variable in relocatable code */
    CUDA_ENTRY = 0x10, /* in st_other */
};

typedef struct elf_file {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
    size_t section_count;
    Elf64_Shdr section_names;
} elf_file;

static bool fits(const elf_file *file, uint64_t offset, uint64_t count, uint64_t item_size) {
    return offset <= file->size && count <= (file->size - offset) / item_size;
}

/* An empty section if there is no such index. */
static Elf64_Shdr section_at(const elf_file *file, size_t index) {
    Elf64_Shdr section = {0};
    if (index < file->section_count)
        memcpy(&section, file->bytes + file->header.e_shoff + index * sizeof section,
               sizeof section);
    return section;
}

static const char *string_at(const elf_file *file, const Elf64_Shdr *table, size_t offset) {
    const bool is_inside = table->sh_type == SHT_STRTAB && offset < table->sh_size;
    return is_inside ? file->bytes + table->sh_offset + offset : "";
}

static bool has_whole_sections(const elf_file *file) {
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr section = section_at(file, i);
        /* Some of CUDA's own types have a size and no bytes, as NOBITS has. */
        if (section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS ||
            section.sh_type >= SHT_LOPROC)
            continue;
        if (!fits(file, section.sh_offset, section.sh_size, 1)) return false;
        if (section.sh_type == SHT_STRTAB && section.sh_size &&
            file->bytes[section.sh_offset + section.sh_size - 1])
            return false;
    }
    return true;
}

static bool open_elf(elf_file *file) {
    Elf64_Ehdr *header = &file->header;
    if (file->size < sizeof *header) return false;
    memcpy(header, file->bytes, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !fits(file, header->e_shoff, 1, sizeof(Elf64_Shdr)) ||
        !fits(file, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr)))
        return false;
    /* Counts too large for the header are in the first section. */
    file->section_count = 1;
    const Elf64_Shdr first = section_at(file, 0);
    file->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (!fits(file, header->e_shoff, file->section_count, sizeof(Elf64_Shdr))) return false;
    file->section_names =
        section_at(file, header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx);
    return has_whole_sections(file);
}

/* Bank 3 holds __constant__ variables; the others hold parameters and the compiler's own tables. */
static bool is_variable(const elf_file *file, const Elf64_Sym *symbol) {
    const int type = ELF64_ST_TYPE(symbol->st_info);
    if (type != STT_OBJECT && type != CUDA_OBJECT) return false;
    if (symbol->st_shndx == SHN_XINDEX || symbol->st_shndx == SHN_COMMON) return true;
    const char *section =
        string_at(file, &file->section_names, section_at(file, symbol->st_shndx).sh_name);
    return hri_starts_with(section, ".nv.global") || strcmp(section, ".nv.constant3") == 0;
}

static hr_status list_symbols(const elf_file *file, const Elf64_Shdr *table, hri_listing *listing) {
    enum { CUDA_SHARED = 0x40, CUDA_SPACE_MASK = 0xe0 };
    const Elf64_Shdr names = section_at(file, table->sh_link);
    for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, file->bytes + table->sh_offset + i * sizeof symbol, sizeof symbol);
        const char *name = string_at(file, &names, symbol.st_name);
        hri_symbol_role role = HRI_VARIABLE;
        if (!*name || (symbol.st_other & CUDA_SPACE_MASK) == CUDA_SHARED) continue;
        if (symbol.st_shndx == SHN_UNDEF) {
            if (file->header.e_type != ET_REL) continue;
            role = HRI_UNDEFINED;
        } else if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & CUDA_ENTRY)) {
            role = HRI_KERNEL;
        } else if (!is_variable(file, &symbol)) {
            continue;
        }
        HRI_TRY(hri_listing_add(listing, name, strlen(name), role));
    }
    return HR_OK;
}

hr_status hri_elf_list(const char *code, size_t size, hri_listing *listing) {
    elf_file file = {.bytes = code, .size = size};
    if (!open_elf(&file))
        return hri_fail(HR_ERROR_INVALID,
                        "the ELF file is cut short or damaged: its tables do not fit its %zu bytes",
                        size);
    if (file.header.e_machine != CUDA_MACHINE) {
        listing->facts->kind = HR_CODE_OBJECT;
        return file.header.e_type == ET_REL
                   ? HR_OK
                   : hri_fail(HR_ERROR_INVALID, "this is a host program or shared library; "
                                                "extract its device code with cuobjdump");
    }
    listing->facts->kind = HR_CODE_CUBIN;
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr section = section_at(&file, i);
        if (hri_starts_with(string_at(&file, &file.section_names, section.sh_name),
                            ".nv.shared.") &&
            section.sh_size > listing->facts->most_shared)
            listing->facts->most_shared = section.sh_size;
    }
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr section = section_at(&file, i);
        if (section.sh_type != SHT_SYMTAB) continue;
        listing->facts->is_listed = true;
        return list_symbols(&file, &section, listing);
    }
    return HR_OK;
}
