/* Every macro that the emitter puts at the head of a kernel. This is the emitter's own list: src/operator/emit.c
   includes it to print a row's name, its value and its comment. conf/names reads it too, to end these macros before a
   user's text. No kernel includes it.

   NUMBER(name, value, comment)        an int
   MACRO(name, call, comment)          whatever the call prints
   EACH(name, count, values, comment)  the ints name_0, name_1, ... */

#if defined(FROM_PLAN) /* for every kernel of an integral */
SECTION("What the kernel computes: the product, unless one of these is 1");
MACRO(KERNEL_NAME, TextAdd(text, "%s", plan->name), "as profilers show it");
NUMBER(TRANSPOSE, plan->kind == KERNEL_TRANSPOSE, "the product with the transpose");
NUMBER(DIAGONAL, plan->kind == KERNEL_DIAGONAL, "the diagonal, or a column of the point blocks");
NUMBER(ELEMENT_MATRIX, plan->kind == KERNEL_ELEMENT_MATRIX, "the element matrices, a column at a time");
NUMBER(LINEARITY, plan->kind == KERNEL_LINEARITY, "whether a user's function is linear");
NUMBER(SINGLE, plan->single, "in single precision");

SECTION("The cells and their points");
NUMBER(DIM, plan->dim, "the dimension of the reference cell");
NUMBER(EMBED, plan->embed, "the dimension of the space that it is mapped into");
MACRO(GEOMETRY, EmitEnum(geometryKindNames, plan->geometry, text), "what is kept of that map");
NUMBER(LINE_POINTS, plan->linePoints, "points on a line along x; 1 unless the rule is a tensor product");
NUMBER(NUM_LINES, plan->numLines, "such lines in a cell");
NUMBER(END_POINTS, plan->endPoints, "a line has a point at or near an end");
NUMBER(AT_POINTS, plan->atPoints, "the points are material points, and no rule's");

SECTION("The fields");
NUMBER(NUM_FIELDS, plan->numFields, "those that are read, the first being the geometry, and those that are written");
NUMBER(NUM_IN, PetscMax(plan->numIn, 1), "values that are read at a point");
NUMBER(NUM_WRITTEN, PetscMax(plan->numWritten, 1), "values that are written at a point");
NUMBER(NUM_OUT, PetscMax(plan->numOut, 1), "DIAGONAL: values that Pointwise() gives");
NUMBER(GRADIENTS, plan->gradients, "some field has derivatives");
NUMBER(STAGGERED, plan->staggered, "some field has a staggered basis");
NUMBER(TRANSFORMS, plan->transforms, "some field is transformed");
NUMBER(WEIGHTS, plan->weights, "some field is weighted");
NUMBER(FLIPS, plan->flips, "some field's indices may have signs");
NUMBER(ADJACENT, plan->adjacent, "some field has several components, which are adjacent in its vector");
NUMBER(WRITES_POINTS, plan->writesPoints, "some output is stored at the points, maybe over an input");
NUMBER(MAX_NODES, PetscMax(plan->maxNodes, plan->linePoints), "the most nodes or points of a tensor basis in 1D");
NUMBER(MAX_BASIS_WIDTH, PetscMax(plan->maxWidth, 1), "the most values of a basis function");
NUMBER(MAX_COMPONENTS, PetscMax(plan->maxComponents, 1), "AT_POINTS: the most of a dense field or an output");
NUMBER(TEST_COMPONENTS, plan->test.components, "DIAGONAL: those of the test functions");
NUMBER(NUM_ROWS, plan->numRows, "ELEMENT_MATRIX: of an element matrix");
NUMBER(NUM_COLUMNS, plan->numColumns, "likewise, each a pass over the batch; else 1");
NUMBER(LINE_ARRAYS_IN, PetscMax(plan->lineArraysIn, 1), "values at each point of a line that tensor inputs give");
NUMBER(LINE_ARRAYS_OUT, PetscMax(plan->lineArraysOut, 1), "and that tensor outputs take");
NUMBER(STAGES_IN, plan->stagesIn, "stages that pass through scratch before the pointwise one");
NUMBER(STAGES_OUT, plan->stagesOut, "and after it");
MACRO(PRESENT_IN, TextAdd(text, "%#xU", plan->presentIn), "bit k: the integral's input k takes part");
MACRO(PRESENT_OUT, TextAdd(text, "%#xU", plan->presentOut), "likewise for its outputs");
EACH(IN, plan->numInputs, plan->inputOffsets, "where this input of the integral starts in the array of Pointwise()");
EACH(OUT, plan->numOutputs, plan->outputOffsets, "where this output starts");
MACRO(FIELDS, EmitFields(plan, text), "each of them");
MACRO(INPUTS_OF(kinds, Do, ...), EmitCalls(plan, 0, plan->numRead, text), "a call for each one that is read");
MACRO(OUTPUTS_OF(kinds, Do, ...), EmitCalls(plan, plan->numRead, plan->numFields, text), "and that is written");
MACRO(TRIAL_FIELD, EmitField(plan->trial, text), "DIAGONAL: the active input");
MACRO(TEST_FIELD, EmitField(plan->test, text), "DIAGONAL: the active output");

SECTION("How the work is laid on the hardware");
NUMBER(BATCH_CELLS, plan->lanes, "cells in a batch, each in its lane");
NUMBER(SIMD_WIDTH, plan->simdWidth, "numbers in a Real; 1 on a GPU");
NUMBER(UNROLL_LINES, plan->unroll, "the loops over components and over the points of a line are unrolled");
NUMBER(UNROLL_MOVES, plan->unrollMoves, "so are those that gather and scatter");
NUMBER(UNROLL_BLOCK, plan->unrollBlock, "DIAGONAL: each entry of a point block has its own pointwise code");
NUMBER(PRIVATE_SCRATCH, plan->scratchPlace == SCRATCH_PRIVATE, "scratch is in registers or on the stack");
NUMBER(GLOBAL_SCRATCH, plan->scratchPlace == SCRATCH_GLOBAL, "it is in global memory; with neither, in shared memory");
NUMBER(SCRATCH_SIZE, plan->scratchSize, "its Reals for a batch");
NUMBER(SCRATCH_STRIDE, plan->scratchStride, "CUDA: between the entries of one cell");
NUMBER(SORTED_SIZE, plan->sortedSize, "CUDA: a batch's Reals for the fields that merge");
NUMBER(FIRST_RECORD, plan->firstRecord, "AT_POINTS: where the points' records start in scratch");
NUMBER(RECORD_SIZE, plan->recordSize, "AT_POINTS: the entries of one");
NUMBER(CELL_THREADS, plan->threads, "CUDA: threads for a cell");
NUMBER(PLANES, plan->planeSize > 0, "CUDA: each of them has all the lines of a plane of constant z");
NUMBER(PLANE_SIZE, plan->planeSize, "and keeps this many Reals of it in registers");
NUMBER(BLOCK_BATCHES, plan->groups, "CUDA: batches in a block, each with its group of threads");
NUMBER(MIN_BLOCKS, plan->minBlocks, "CUDA: blocks that must fit a multiprocessor");
NUMBER(LOOK_AHEAD, plan->lookAhead, "CUDA: how many batches ahead it prefetches");
NUMBER(PREFETCH_STORED, plan->prefetchStored, "CUDA: a batch prefetches its own data at the points");
NUMBER(TABLE_COPIES, plan->tableCopies, "CUDA: copies of TABLES in constant memory");
NUMBER(TENSOR_CORES, plan->tensorCores, "CUDA: dense bases use them, if there are any");
NUMBER(DENSE_IN_TEXT, plan->denseInText, "dense bases have their tables in TABLES, and a thread has a whole cell");
NUMBER(DETERMINISTIC, plan->deterministic, "CUDA: it stores contributions for vector/sum.h, in place of atomics");
MACRO(PERMUTATIONS, EmitPermutations(plan, text), "CUDA: for some fields, whose line along y each thread takes");
MACRO(TABLES, EmitTables(plan, text), "the weights and the points of a line, and then the fields' 1D tables");

#elif defined(FROM_USER_LAYOUT) /* for user/function.h */
SECTION("What the user's function sees");
NUMBER(PHYSICAL, layout->physical, "fields on the cell, with its outputs weighted; else on the reference cell");
NUMBER(LINEARIZE, layout->linearize, "the kernel stores the function's matrix at each point");
NUMBER(USER_IN, layout->sizes[0], "its input values at a point");
NUMBER(USER_OUT, layout->sizes[1], "its output values");
NUMBER(ACTIVE_IN, layout->activeSizes[0], "those of its active inputs, which come first");
NUMBER(ACTIVE_OUT, layout->activeSizes[1], "those of its active outputs");
if (layout->normal >= 0) MACRO(FACE_NORMAL, TextAdd(text, "IN_%d", layout->normal), "on facets: the reference cell's");
MACRO(USER_INPUTS(Do, ...), EmitUserFields("IN", layout->counts[0], layout->fields[0], text), "a call for each input");
MACRO(USER_OUTPUTS(Do, ...), EmitUserFields("OUT", layout->counts[1], layout->fields[1], text), "and for each output");

#elif defined(FOR_USER_TEXT) /* the only ones that a user's text sees */
SECTION("The user's text");
NUMBER(CEEDGEN_Q, plan->simdWidth, "the points that its function gets at once");
NUMBER(CEEDGEN_DIM, plan->dim, "the dimension of the reference cell");
#endif

#undef FROM_PLAN
#undef FROM_USER_LAYOUT
#undef FOR_USER_TEXT
