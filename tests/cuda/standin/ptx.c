/* Reads the subset of PTX that Verbatim's kernels use, and stops at anything else. */
#include <ctype.h>

#include "ptx.h"

static const struct {
    const char *name;
    enum opcode opcode;
    /* The classes of type that it takes. */
    const char *classes;
} MNEMONICS[] = {
    {"mov", MOV, "u"},           {"ld.param", MOV, "u"},      {"cvt.u64", WIDEN, "u"},
    {"ld", LOAD, "suf"},         {"st", STORE, "suf"},        {"add", ADD, "u"},
    {"add.rn", ADD, "f"},        {"sub", SUB, "u"},           {"mul.lo", MUL, "u"},
    {"mul.rn", MUL, "f"},        {"mad.lo", MAD, "u"},        {"mul.wide", MUL_WIDE, "u"},
    {"mad.wide", MAD_WIDE, "u"}, {"div", DIV, "u"},           {"and", AND, "bp"},
    {"or", OR, "bp"},            {"xor", XOR, "bp"},          {"setp.ge", SET_GE, "u"},
    {"setp.gt", SET_GT, "suf"},  {"setp.lt", SET_LT, "suf"},  {"setp.ne", SET_NE, "u"},
    {"selp", SELECT, "suf"},
};

static const char *const SPECIAL[FIRST_PARAMETER] = {"",         "%tid.x",    "%ntid.x",
                                                     "%ctaid.x", "%nctaid.x", "%ctaid.y"};

static const char *text;
static char token[NAME_BYTES];

static bool is_word(char c) {
    return isalnum(c) || c == '%' || c == '.' || c == '_';
}

/* A word, or one other character. Commas and brackets say nothing that is needed. */
static char *next(void) {
    for (;;) {
        text += strspn(text, " \t\n,[]");
        if (strncmp(text, "//", 2))
            break;
        text += strcspn(text, "\n");
    }
    size_t length = 1;
    while (is_word(text[0]) && is_word(text[length]))
        length++;
    REQUIRE(*text && length < NAME_BYTES, "PTX: cannot read \"%.20s\"", text);
    memcpy(token, text, length);
    token[length] = 0;
    text += length;
    return token;
}

static bool is(const char *word) {
    return !strcmp(token, word);
}

static void expect(const char *word) {
    REQUIRE(!strcmp(next(), word), "PTX: %s where %s was expected", token, word);
}

/* A register begins with junk. */
static int declare(CUfunction kernel, const char *name) {
    REQUIRE(kernel->slots < MAX_SLOTS, "PTX: too many registers");
    strcpy(kernel->slot_names[kernel->slots], name);
    kernel->initial[kernel->slots] = isdigit(*name) ? strtoull(name, NULL, 0) : 0xdeadbeefdeadbeef;
    return kernel->slots++;
}

static int operand(CUfunction kernel, const char *name) {
    for (int slot = 0; slot < kernel->slots; slot++)
        if (!strcmp(kernel->slot_names[slot], name))
            return slot;
    REQUIRE(isdigit(*name), "PTX: %s is not declared", name);
    return declare(kernel, name);
}

static void read_mnemonic(struct instruction *instruction) {
    char *type = strrchr(token, '.');
    REQUIRE(type, "PTX: no instruction %s", token);
    *type++ = 0;
    instruction->class = *type;
    instruction->bits = *type == 'p' ? 1 : atoi(type + 1);
    for (size_t i = 0; i < sizeof MNEMONICS / sizeof *MNEMONICS; i++) {
        if (is(MNEMONICS[i].name) && strchr(MNEMONICS[i].classes, *type)) {
            instruction->opcode = MNEMONICS[i].opcode;
            return;
        }
    }
    stop("PTX: no instruction %s.%s", token, type);
}

static void read_instruction(CUfunction kernel) {
    REQUIRE(kernel->length < MAX_INSTRUCTIONS, "PTX: too many instructions");
    struct instruction *instruction = &kernel->code[kernel->length++];
    if (*text == ':') {
        strcpy(instruction->label, token);
        expect(":");
        next();
    }
    if (is("@")) {
        instruction->guard = operand(kernel, next());
        next();
    }
    if (is("bra")) {
        instruction->opcode = BRANCH;
        strcpy(instruction->target, next());
    } else if (is("ret")) {
        instruction->opcode = RETURN;
    } else {
        read_mnemonic(instruction);
    }
    for (int count = 0; next(), !is(";");) {
        REQUIRE(count < 4, "PTX: too many operands");
        if (is("+"))
            instruction->offset = atoi(next());
        else
            instruction->operands[count++] = operand(kernel, token);
    }
}

static void read_head(CUfunction kernel) {
    expect(".version"), next(), expect(".target"), next(), expect(".address_size"), expect("64");
    expect(".visible"), expect(".entry");
    strcpy(kernel->name, next());
    expect("(");
    for (; next(), is(".param"); kernel->parameters++)
        expect(".u64"), declare(kernel, next());
    REQUIRE(is(")") && kernel->parameters <= MAX_ARGUMENTS, "PTX: bad parameters");
    expect("{");
}

static void resolve_branch(CUfunction kernel, struct instruction *branch) {
    while (strcmp(kernel->code[branch->offset].label, branch->target))
        REQUIRE(++branch->offset < kernel->length, "PTX: no label %s", branch->target);
}

/* A module is its one kernel. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    IN_CONTEXT;
    /* Its code takes a little of the device's memory. */
    CUresult room = add_bytes(&(struct allocation){.size = 4096, .device = current()->device});
    REFUSE_UNLESS(!room, room);
    CUfunction kernel = zeroed(sizeof *kernel);
    kernel->context = current();
    kernel->life = current()->life;
    for (int slot = 0; slot < FIRST_PARAMETER; slot++)
        declare(kernel, SPECIAL[slot]);
    text = image;
    read_head(kernel);
    while (next(), !is("}")) {
        if (is(".reg"))
            for (next(); next(), !is(";");)
                declare(kernel, token);
        else
            read_instruction(kernel);
    }
    for (int i = 0; i < kernel->length; i++)
        if (kernel->code[i].opcode == BRANCH)
            resolve_branch(kernel, &kernel->code[i]);
    *module = (CUmodule)kernel;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN_CONTEXT;
    *function = (CUfunction)module;
    return strcmp((*function)->name, name) ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}
