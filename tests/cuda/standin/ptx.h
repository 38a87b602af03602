/* A kernel, as the parser leaves it for the interpreter. */
#ifndef PTX_H
#define PTX_H

#include "standin.h"

enum { MAX_SLOTS = 96, MAX_INSTRUCTIONS = 96, NAME_BYTES = 32 };

/* Every operand is a slot. These come first, and then parameters, registers and constants. */
enum { ALWAYS, THREAD, THREADS, BLOCK, BLOCKS, ROW, FIRST_PARAMETER };

enum opcode {
    MOV, WIDEN, LOAD, STORE, ADD, SUB, MUL, MAD, MUL_WIDE, MAD_WIDE, DIV, AND, OR, XOR,
    SET_GE, SET_GT, SET_LT, SET_NE, SELECT, BRANCH, RETURN,
};

struct instruction {
    enum opcode opcode;
    /* 's', 'u', 'f', 'b' or 'p', and the bits. */
    char class;
    int bits;
    int guard, operands[4];
    /* What an address adds to its register, or where a branch goes. */
    int offset;
    char label[NAME_BYTES], target[NAME_BYTES];
};

struct CUfunc_st {
    CUcontext context;
    unsigned life;
    char name[NAME_BYTES], slot_names[MAX_SLOTS][NAME_BYTES];
    uint64_t initial[MAX_SLOTS];
    int parameters, slots, length;
    struct instruction code[MAX_INSTRUCTIONS];
};

#endif
