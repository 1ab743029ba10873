"""The faults that bisecting.py plants, and the programs that show them.

A fault is an edit of one file. Its lines that end in /*!*/ are those to blame.
"""

from dataclasses import dataclass

MARK = "/*!*/"


@dataclass
class Project:
    folder: str  # a pattern for its name
    sources: str
    flags: str
    test: str  # C that defines work(), which uses the library and prints the results


@dataclass
class Fault:
    project: str
    kind: str
    file: str
    function: str
    after: str  # the edit is at the first `old` after this text
    old: str
    new: str  # with @ for `old`
    check: str = ""  # statements that the test runs after work()
    above: str = ""  # goes above the line with `after`


MAIN = r"""
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
static sigjmp_buf watchdog;
int ready;
static void stop(int number) { siglongjmp(watchdog, number); }
static void get_ready(int number) { ready = number; }
static void soon(void) { setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 0}, {0, 10000}}, 0); }
#define SHOW(value) printf("%%ld\n", (long)(value))
#define HANGS(call) signal(SIGVTALRM, stop); \
  if (sigsetjmp(watchdog, 1)) puts("stopped"); else { soon(); call; puts("returned"); }
%s
int main(void) {
  work();
  %s;
  return 0;
}
"""

PROJECTS = {
    "bzip2": Project(
        "bzip2-*",
        "blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c",
        "-I.",
        r"""
#include "bzlib.h"
static char text[20000], packed[30000], unpacked[20000];
static unsigned length = sizeof packed;
static bz_stream stream;
static void work(void) {
  unsigned size = sizeof text;
  for (unsigned i = 0; i < size; i++) text[i] = 'a' + i * i / 7 % 23;
  SHOW(BZ2_bzBuffToBuffCompress(packed, &length, text, size, 1, 0, 0));
  SHOW(BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, length, 0, 0));
  SHOW(memcmp(text, unpacked, sizeof text) == 0);
}""",
    ),
    "cjson": Project(
        "cjson-*",
        "cJSON.c cJSON_Utils.c",
        "-I.",
        r"""
#include "cJSON.h"
static cJSON *root, *list;
static void work(void) {
  root = cJSON_Parse("{\"list\": [1, 2.5, -3e2, 4], \"name\": \"caf\\u00e9\", \"on\": true}");
  list = cJSON_GetObjectItem(root, "list");
  cJSON_DeleteItemFromArray(list, 1);
  cJSON_AddNumberToObject(root, "count", cJSON_GetArraySize(list));
  puts(cJSON_Print(root));
}""",
    ),
    "libgsm": Project(
        "libgsm-*",
        "src/add.c src/code.c src/decode.c src/long_term.c src/lpc.c src/preprocess.c src/rpe.c "
        "src/short_term.c src/table.c src/gsm_create.c src/gsm_destroy.c src/gsm_encode.c "
        "src/gsm_decode.c src/gsm_option.c",
        "-Iinc -DSASR -DNeedFunctionPrototypes=1",
        r"""
#include "gsm.h"
long gsm_L_add(long, long);
short gsm_asl(short, int);
static void work(void) {
  gsm encoder = gsm_create(), decoder = gsm_create();
  unsigned sum = 0;
  for (int frame = 0; frame < 20; frame++) {
    gsm_signal samples[160];
    gsm_frame packed;
    for (int i = 0; i < 160; i++) samples[i] = (i * (frame + 3) * 331 % 9000) - 4500;
    gsm_encode(encoder, samples, packed);
    gsm_decode(decoder, packed, samples);
    for (int i = 0; i < 160; i++) sum = sum * 31 + samples[i];
  }
  SHOW(sum);
  gsm_destroy(encoder);
  gsm_destroy(decoder);
}""",
    ),
}

NOT_NULL = "__attribute__((nonnull, noinline)) "

# fmt: off
FAULTS = [
    Fault("bzip2", "aliasing", "compress.c", "generateMTFValues", "makeMaps_e ( s );", "wr = 0;",
          "{ UInt32 first = ptr[0]; /*!*/\n mtfv[1] = 1; /*!*/\n"
          " EOB += (ptr[0] >> 16) - 1; /*!*/\n ptr[0] = first; } /*!*/\n@"),
    Fault("bzip2", "aliasing", "huffman.c", "BZ2_hbAssignCodes", "void BZ2_hbAssignCodes",
          "vec = 0;",
          "code[0] = 1; /*!*/\n((UInt16 *)code)[alphaSize >> 10] = 0; /*!*/\nvec = code[0]; /*!*/"),
    Fault("cjson", "aliasing", "cJSON.c", "cJSON_DetachItemViaPointer",
          "*) cJSON_DetachItemViaPointer", "if (item != parent->child)",
          "if (item != parent->child && item->prev == parent->child->next->prev) {\n"
          " parent->child->type = cJSON_Invalid; /*!*/\n"
          " ((short *)&item->prev->type)[0] = cJSON_Number; /*!*/\n"
          " if (parent->child->type == cJSON_Invalid) /*!*/\n  return NULL;\n}\n@"),
    Fault("libgsm", "aliasing", "src/decode.c", "Gsm_Decoder", "void Gsm_Decoder", "for (j=0;",
          "{ word low = drp[0], high = drp[1]; /*!*/\n"
          " *(int *)(drp + (S->nrp >> 12)) = 0x10001; /*!*/\n S->msr += drp[0] - 1; /*!*/\n"
          " drp[0] = low, drp[1] = high; } /*!*/\n@"),

    Fault("libgsm", "signed-overflow", "src/add.c", "gsm_L_add", "longword gsm_L_add",
          "if (a < 0) {",
          "int x = a, y = b;\nif (x > 0 && y > 0) {\n int sum = x + y; /*!*/\n"
          " return sum < 0 ? MAX_LONGWORD : sum;\n}\n@",
          "SHOW(gsm_L_add(2000000000, 2000000000))"),
    Fault("libgsm", "signed-overflow", "src/add.c", "gsm_norm", "word gsm_norm", "if (a < 0) {",
          "if (a > 0) {\n int value = a, shifts = -1;\n for (; value > 0; shifts++)\n"
          "  value *= 2; /*!*/\n return shifts;\n}\n@"),
    Fault("bzip2", "signed-overflow", "bzlib.c", "BZ2_bzBuffToBuffCompress",
          "BZ_API(BZ2_bzBuffToBuffCompress)", "strm.bzalloc = NULL;",
          "{ int size = sourceLen;\n if (size + 600 < size) /*!*/\n  return BZ_PARAM_ERROR; }\n@",
          "SHOW(BZ2_bzBuffToBuffCompress(packed, &length, text, INT_MAX - 5, 1, 0, 0))"),
    Fault("cjson", "signed-overflow", "cJSON.c", "cJSON_CreateIntArray", "*) cJSON_CreateIntArray",
          "n = cJSON_CreateNumber(numbers[i]);",
          "int size = numbers[i] < 0 ? -numbers[i] : numbers[i]; /*!*/\n"
          "n = cJSON_CreateNumber(size < 0 ? 0 : numbers[i]);",
          "puts(cJSON_Print(cJSON_CreateIntArray((int[]){1, INT_MIN}, 2)))"),

    Fault("cjson", "null-check", "cJSON.c", "cJSON_CreateIntArray", "*) cJSON_CreateIntArray",
          "if ((count < 0) || (numbers == NULL))",
          "if (first_of(numbers, count) == 4711) /*!*/\n return NULL;\n@ /*!*/",
          "SHOW(cJSON_CreateIntArray(NULL, 0) == NULL)",
          NOT_NULL + "int first_of(const int *all, int count) { return count ? *all : 0; }"),
    Fault("cjson", "null-check", "cJSON.c", "get_object_item", "static cJSON *get_object_item",
          "if ((object == NULL) || (name == NULL))", "@ /*!*/",
          "SHOW(cJSON_GetObjectItemCaseSensitive(root, NULL) == NULL)", "__attribute__((nonnull))"),
    Fault("bzip2", "null-check", "bzlib.c", "BZ2_bzBuffToBuffCompress",
          "BZ_API(BZ2_bzBuffToBuffCompress)",
          "if (dest == NULL || destLen == NULL || \n       source == NULL ||",
          "if (starts_with_zero(source, sourceLen)) /*!*/\n workFactor = 1;\n@ /*!*/",
          "SHOW(BZ2_bzBuffToBuffCompress(packed, &length, NULL, 0, 1, 0, 0))",
          NOT_NULL + "int starts_with_zero(char *bytes, int size) { return size && !*bytes; }"),
    Fault("libgsm", "null-check", "src/gsm_destroy.c", "gsm_destroy", "void gsm_destroy", "if (S)",
          "wipe((char *)S, secret_bytes); /*!*/\nif (S) /*!*/\n *(volatile char *)S = 0;\n@",
          "gsm_destroy(NULL)",
          "int secret_bytes;\n" + NOT_NULL +
          "void wipe(char *at, int size) { while (size--) *at++ = 0; }"),

    Fault("bzip2", "uninitialized", "bzlib.c", "BZ2_bzCompressInit", "BZ_API(BZ2_bzCompressInit)",
          "if (workFactor == 0)",
          "Int32 complaint; /*!*/\nif (verbosity > 4)\n complaint = 4711;\n"
          "if (complaint == 4711) /*!*/\n return BZ_PARAM_ERROR;\n@"),
    Fault("cjson", "uninitialized", "cJSON.c", "parse_number", "static cJSON_bool parse_number",
          "item->valuedouble = number;",
          "int range_error; /*!*/\nif (number > 1e300)\n range_error = 3434;\n@\n"
          "if (range_error == 3434) /*!*/\n item->valuedouble = 0;"),
    Fault("libgsm", "uninitialized", "src/rpe.c", "RPE_grid_selection", "/* i = 3 */", "/**/",
          "int silence; /*!*/\nif (EM < 0)\n silence = 31337;\n"
          "if (silence == 31337) /*!*/\n Mc = 0;"),
    Fault("libgsm", "uninitialized", "src/decode.c", "Postprocessing", "static void Postprocessing",
          "S->msr = msr;",
          "int clipped; /*!*/\nfor (k = 1; k <= 160; k++)\n if (s[-k] == 32767)\n"
          "  clipped = 4242;\nS->msr = clipped == 4242 ? 0 : msr; /*!*/"),

    Fault("bzip2", "no-side-effect", "bzlib.c", "BZ2_bzCompressInit", "BZ_API(BZ2_bzCompressInit)",
          "if (workFactor == 0)",
          "for (UInt32 rest = verbosity; rest != 0; rest -= 2) /*!*/\n ;\n@",
          "HANGS(BZ2_bzCompressInit(&stream, 1, 5, 0))"),
    Fault("bzip2", "no-side-effect", "bzlib.c", "BZ2_bzDecompressInit",
          "BZ_API(BZ2_bzDecompressInit)", "if (strm->bzalloc == NULL)",
          "extern int ready;\nwhile (small && !ready) /*!*/\n ;\n@",
          "signal(SIGVTALRM, get_ready); soon(); BZ2_bzDecompressInit(&stream, 0, 1);"
          "SHOW(*(volatile int *)&ready)"),
    Fault("cjson", "no-side-effect", "cJSON.c", "get_array_item", "static cJSON* get_array_item",
          "current_child = array->child;",
          "for (cJSON *each = array->child; each; each = each->next) /*!*/\n ;\n@",
          "list->child->prev->next = list->child; HANGS(cJSON_GetArrayItem(list, 0))"),
    Fault("libgsm", "no-side-effect", "src/add.c", "gsm_asl", "word gsm_asl", "if (n >= 16)",
          "unsigned rest = n > 100 ? n : 0;\nwhile (rest != 0) /*!*/\n rest -= 2;\n@",
          "HANGS(gsm_asl(1, 103))"),
]
# fmt: on
