// Uses liboptscope as its arguments say, one step for each, and prints what happens.
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <optscope/optscope.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, ROUNDS = 3 };

static optscope_session *sessions[4], *session;
static size_t session_count;
static LLVMCodeGenOptLevel level = LLVMCodeGenLevelDefault;
static unsigned long event_count;

static void report(const char *what, optscope_status status) {
  if (status)
    printf("failed\t%s\t%d\t%s\n", what, (int)status, optscope_error());
}

static const char *or_dash(const char *text) {
  return text ? text : "-";
}

static void print_event(const struct optscope_event *event, void *data) {
  printf("%s\t%u\t%s\t%s\t", (const char *)data, event->kind, or_dash(event->symbol),
         or_dash(event->name));
  if (event->kind == OPTSCOPE_EVENT_PASS)
    printf("%s\t%llu\n", event->pass, (unsigned long long)event->self_ns);
  else if (event->kind == OPTSCOPE_EVENT_FUNCTION)
    printf("%llu\n", (unsigned long long)event->code_bytes);
  else
    printf("%s\t%s\t%u\t%s\n", or_dash(event->opcode ? event->opcode : event->remark_name),
           or_dash(event->file), event->line, or_dash(event->remark_kind));
}

static void count_event(const struct optscope_event *event, void *data) {
  (void)event;
  __atomic_add_fetch((unsigned long *)data, 1, __ATOMIC_RELAXED);
}

static void call_back(const struct optscope_event *event, void *data) {
  (void)event;
  report("from a subscriber", optscope_close(data));
}

static void write_code(LLVMMemoryBufferRef code, const char *path) {
  FILE *file = path ? fopen(path, "wb") : NULL;
  if (file) {
    fwrite(LLVMGetBufferStart(code), 1, LLVMGetBufferSize(code), file);
    fclose(file);
  }
  LLVMDisposeMemoryBuffer(code);
}

// With no `passes` it only emits; with `plain`, it does that without optscope.
static void compile(const char *path, const char *passes, const char *object, bool plain) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef bitcode, code = NULL;
  LLVMModuleRef module;
  LLVMTargetRef target;
  char *message = NULL;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bitcode, &message) ||
      LLVMParseBitcodeInContext2(context, bitcode, &module) ||
      LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &message))
    abort();
  LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", "",
                                                         level, LLVMRelocPIC, LLVMCodeModelDefault);
  if (passes)
    report("passes", optscope_run_passes(session, module, passes, machine));
  if (plain)
    LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &code);
  else if (object)
    report("emit", optscope_emit(session, machine, module, strstr(object, ".s") != NULL, &code));
  if (code)
    write_code(code, object);
  LLVMDisposeTargetMachine(machine);
  LLVMDisposeModule(module);
  LLVMDisposeMemoryBuffer(bitcode);
  LLVMContextDispose(context);
}

static void *compile_often(void *path) {
  for (int round = 0; round < ROUNDS; round++) {
    report("name", optscope_name(session, "grow", "grow(int *)", NULL));
    compile(path, "default<O2>", "/dev/null", false);
  }
  return NULL;
}

// Meanwhile other sessions come and go.
static void compile_on_threads(char *path) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, compile_often, path);
  for (int i = 0; i < 20; i++) {
    optscope_session *other;
    char *text;
    report("open", optscope_open(NULL, &other));
    report("subscribe", optscope_subscribe(other, 15, count_event, &event_count));
    report("start", optscope_start_pass_timing(other));
    compile(path, "instcombine", NULL, false);
    report("finish", optscope_finish_pass_timing(other, &text));
    free(text);
    report("close", optscope_close(other));
  }
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
}

static void finish_timing(const char *path) {
  char *text;
  report("finish", optscope_finish_pass_timing(session, &text));
  FILE *file = text ? fopen(path, "w") : NULL;
  if (file) {
    fputs(text, file);
    fclose(file);
  }
  free(text);
}

static unsigned number(const char *text) {
  return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static void step(const char *verb, char *a, const char *b, const char *c) {
  static char label[] = "event";
  if (!strcmp(verb, "open")) {
    report(verb,
           optscope_open(&(struct optscope_options){a, .host = c, .collect = number(b)}, &session));
    sessions[session_count++] = session;
  } else if (!strcmp(verb, "close")) {
    report(verb, optscope_close(session));
    session = --session_count ? sessions[session_count - 1] : NULL;
  } else if (!strcmp(verb, "compile") || !strcmp(verb, "plain")) {
    compile(a, b, c, verb[0] == 'p');
  } else if (!strcmp(verb, "O0")) {
    level = LLVMCodeGenLevelNone;
  } else if (!strcmp(verb, "threads")) {
    compile_on_threads(a);
  } else if (!strcmp(verb, "on") || !strcmp(verb, "off")) {
    report(verb, optscope_set_recording(session, verb[1] == 'n'));
  } else if (!strcmp(verb, "name")) {
    report(verb, optscope_name(session, a, b, c));
  } else if (!strcmp(verb, "module")) {
    report(verb, optscope_set_module(session, number(a), b, -1));
  } else if (!strcmp(verb, "print")) {
    report(verb, optscope_subscribe(session, number(a), print_event, label));
  } else if (!strcmp(verb, "count")) {
    report(verb, optscope_subscribe(session, number(a), count_event, &event_count));
  } else if (!strcmp(verb, "reenter")) {
    report(verb, optscope_subscribe(session, OPTSCOPE_EVENT_FUNCTION, call_back, session));
  } else if (!strcmp(verb, "start")) {
    report(verb, optscope_start_pass_timing(session));
  } else if (!strcmp(verb, "finish")) {
    finish_timing(a);
  } else {
    abort();
  }
}

// A step is a verb and up to three words, with "|" between them. An empty word is NULL.
int main(int argc, char **argv) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMInitializeNativeAsmParser();
  for (int i = 1; i < argc; i++) {
    char *words[4];
    for (int word = 0; word < 4; word++) {
      words[word] = strsep(&argv[i], "|");
      words[word] = words[word] && words[word][0] ? words[word] : NULL;
    }
    step(or_dash(words[0]), words[1], words[2], words[3]);
  }
  if (event_count)
    printf("counted\t%lu\n", event_count);
  return 0;
}
