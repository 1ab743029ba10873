// The format of a log: the file that a compiler writes and ingest copies into the recording.
//
// A log is one page of header, then records. It is written through a shared mapping, so it survives
// a crash of the compiler, and the header's stack shows which passes were running. The writer holds
// an flock() on the file for as long as it may write.
//
// A record starts with a 64-bit word that has its type in the low byte. Spans and unit switches,
// which are nearly all of a log, are just that word. Any other record has the length of a payload
// in the high half of the word, and the payload, padded to 8 bytes, after it. The word is written
// last, and the file is zero beyond the last record, so a reader never sees half of one.
//
// A *stage* is one run of the optimizer or the code generator on a module. A log holds stages one
// after another; concurrent threads have a log each. A *unit* is what a pass runs on: the module, a
// function or a call graph SCC. A *span* is one run of a pass on a unit. The *host* is the program
// that uses LLVM. Units and files are numbered from 1 in each stage, and passes in each log.
#pragma once

#include <stdint.h>

// The environment variable that names the folder for logs.
#define LOG_FOLDER_VARIABLE "OPTSCOPE_LOGS"
#define LOG_SUFFIX ".optscope-log"
// The path of clang's -ftime-trace file, from the folder and the log's `pid` and `start_wall_ns`.
#define LOG_TRACE_SUFFIX ".optscope-trace"
#define LOG_TRACE_FORMAT "%s/%u-%llx" LOG_TRACE_SUFFIX
#define LOG_MAGIC UINT64_C(0x676f6c637374706f) // "optsclog"

enum {
  LOG_VERSION = 7, // each version only adds record types, so older logs can be read
  LOG_HEADER_BYTES = 4096,
  LOG_MAX_DEPTH = 120,     // passes nested deeper are charged to the one at this depth
  LOG_MAX_PASSES = 0xffff, // a span has 16 bits for the pass
  LOG_MODULE_UNIT = 1,     // the module itself, defined by LOG_STAGE_BEGIN
  LOG_LONG_SPAN_NS = 500000,
};

// A pass that has begun and not ended.
struct log_frame {
  uint32_t pass, unit;
  uint64_t start_wall_ns, start_cpu_ns;
  uint64_t self_ns; // CPU time in this pass itself, up to the last event
};

enum log_exit {
  LOG_NOT_EXITED,
  LOG_EXITED,
  LOG_CRASHED,        // clang's driver caught the crash and went on to exit
  LOG_EXIT_UNWATCHED, // loaded without the preload library, the adapter may miss the exit
};

struct log_header {
  uint64_t magic; // written last
  uint32_t version;
  uint32_t stop_errno; // why the log ends early; 0 if it does not
  uint64_t process;    // the same in all logs of one process, and in no other
  uint32_t pid, tid;   // tid is of the thread in the latest stage
  uint64_t start_realtime_ns, start_wall_ns;

  // The process's CPU time and peak memory, and when they were last sampled.
  uint64_t usage_wall_ns, usage_cpu_ns, peak_bytes;
  uint32_t exit;         // an enum log_exit
  uint32_t modules_done; // how many modules the code generator has finished

  uint64_t event_cpu_ns; // the thread's CPU clock at its last event
  uint64_t waited_ns;    // wall clock minus CPU clock, when the latest pass began
  // The thread's CPU time, which the supervisor reads from /proc and writes here. Nothing else
  // tells how long a pass had been running when its compiler was killed.
  uint64_t observed_cpu_ns;

  // The running passes are frames[1] to frames[depth]. frames[0] gets the time outside any pass.
  uint64_t depth;
  struct log_frame frames[1 + LOG_MAX_DEPTH];
};

static inline uint64_t log_event_wall_ns(const struct log_header *header) {
  return header->event_cpu_ns + header->waited_ns;
}

enum log_type {
  LOG_END = 0,
  LOG_SWITCH_UNIT,   // the high half is the unit of the spans that follow
  LOG_EXTRA_TIME,    // like LOG_SPAN, but not counted as a run; the two differ in bit 0 alone
  LOG_SPAN,          // a run of a pass on the current unit: see log_span_word()
  LOG_PROCESS,       // struct log_process; directory, program, LLVM's library, the tier
  LOG_ARGUMENTS,     // the process's arguments, with response files expanded
  LOG_RESPONSE_FILE, // only in old logs, and skipped
  LOG_JOB,           // the arguments of clang's front end
  LOG_LINK,          // struct log_link
  LOG_PASS,          // struct log_pass; name, pipeline name
  LOG_STAGE_BEGIN,   // struct log_stage_begin; module identifier, source file, target
  LOG_UNIT,          // struct log_unit; symbol
  LOG_SIZE_BEFORE,   // struct log_size
  LOG_SIZE_AFTER,    // struct log_size
  LOG_CODE_BYTES,    // struct log_code_bytes
  LOG_LONG_SPAN,     // struct log_long_span, in addition to the LOG_SPAN
  LOG_STAGE_END,     // struct log_stage_end
  LOG_FILE,          // directory, name, checksum in hex or "", and the text if it is in no file
  LOG_REMARK,        // see struct log_remark
  LOG_BITCODE,       // the module, as it was when the stage began
  LOG_RECIPE,        // words of the recipe that compiles it: see wire/recipe.h
  LOG_DIGEST,        // struct log_digest
  LOG_IR_RUN,        // struct log_ir_run
  LOG_IR,            // only in old logs: see struct log_ir
  LOG_DUMP,          // struct log_dump; the unit's name, the text
  LOG_HOST,          // the name of a JIT, such as "julia"
  LOG_NAME,          // source name, wrapper kind or ""; both for the last LOG_UNIT
  LOG_INLINE_SITE,   // struct log_inline_site; the callee's name
  LOG_CODE_LINES,    // a unit as 32 bits, then any number of struct log_code_line
  LOG_OBJECT_SIZE,   // struct log_object_size
  LOG_FILES_READ,    // any number of struct log_file_identity: what clang's front end has read

  // The portable tier logs what LLVM itself collects, and ingest/log_portable.c makes spans and
  // remarks of it.
  LOG_TRACE,        // struct log_trace; then the trace as JSON, unless the next two records hold it
  LOG_TRACE_TEXTS,  // more names and details of events, which are numbered from 1 in each stage
  LOG_TRACE_EVENTS, // any number of struct log_trace_event, in the order of their ends
  LOG_REMARKS_YAML, // whole documents of a remarks file
  LOG_LOCATIONS,    // any number of struct log_location
  LOG_LOCATION_NAME, // a function that locations are in; numbered from 1 in each stage

  LOG_REFERENCES, // see struct log_reference
  LOG_IR_ROWS,    // see struct log_ir_rows
};
// The comments above give each record's payload. Items other than structs and bitcode are
// NUL-terminated strings.

#define LOG_MAX_SPAN_NS ((UINT64_C(1) << 40) - 1)

static inline uint64_t log_span_word(enum log_type type, uint32_t pass, uint64_t self_ns) {
  return self_ns << 24 | (uint64_t)pass << 8 | (uint64_t)type;
}
static inline uint64_t log_record_word(enum log_type type, uint64_t payload_bytes) {
  return payload_bytes << 32 | (uint64_t)type;
}
static inline enum log_type log_word_type(uint64_t word) {
  return (enum log_type)(word & 0xff);
}
static inline int log_word_is_span(uint64_t word) {
  return (word & 0xfe) == LOG_EXTRA_TIME;
}
static inline uint32_t log_span_runs(uint64_t word) {
  return word & 1;
}
static inline uint32_t log_span_pass(uint64_t word) {
  return (word >> 8) & 0xffff;
}
static inline uint64_t log_span_ns(uint64_t word) {
  return word >> 24;
}
static inline uint64_t log_padded(uint64_t length) {
  return (length + 7) & ~UINT64_C(7);
}

struct log_process {
  uint32_t llvm_major, llvm_minor, llvm_patch;
};

// The tiers: how a process is recorded.
#define LOG_TIER_ADAPTER "adapter"
#define LOG_TIER_PORTABLE "portable"

// A linker is about to run LTO.
struct log_link {
  uint32_t thin_modules;
};

enum log_pass_kind { LOG_TRANSFORM, LOG_ANALYSIS, LOG_MANAGER };

struct log_pass {
  uint32_t kind;
};

enum log_stage { LOG_OPTIMIZER, LOG_CODEGEN };

// Flags that describe a stage. Ingest works out the phase and the optimization level from these.
enum log_fact {
  LOG_HAS_LEVEL = 1 << 0,
  LOG_PIPELINE_START = 1 << 1,    // the PipelineStart extension point ran: not a link
  LOG_PIPELINE_SIMPLIFY = 1 << 2, // EarlySimplification ran; without START, this is ThinLTO
  LOG_PIPELINE_FULL_LTO = 1 << 3,
  LOG_IN_LINKER = 1 << 4,
  LOG_CONTINUES = 1 << 5,   // an earlier stage was on the same module
  LOG_SIZED_AFTER = 1 << 6, // every function left at the end has a LOG_SIZE_AFTER
  LOG_SIZED_CODE = 1 << 7,  // every function emitted has a LOG_CODE_BYTES
  LOG_HAS_LOCATIONS = 1 << 8,

  // Only the portable tier sets these.
  LOG_KIND_IS_GUESSED = 1 << 9,    // a legacy pass manager, which may optimize or generate code
  LOG_LACKS_SHORT_SPANS = 1 << 10, // the host runs LLVM's profiler, which drops short events
  LOG_LACKS_REMARKS = 1 << 11,
  LOG_FROM_OWN_FILES = 1 << 12, // made of the host's own trace, so the IR was not seen
};

struct log_stage_begin {
  uint32_t module; // numbered within the process
  uint32_t thread;
  uint32_t stage, facts;
  uint16_t speed_level, size_level;
};

struct log_stage_end {
  uint64_t cpu_ns;      // by the kernel's clock, not by adding up spans
  uint64_t recorder_ns; // the part of that which was the recorder's own bookkeeping
  uint64_t facts;
};

enum log_linkage {
  LOG_EXTERNAL,
  LOG_LOCAL,
  LOG_SHARED,       // linkonce or weak: many modules may hold a copy
  LOG_IMPORTED,     // available_externally: there to be inlined, never emitted
  LOG_INTERNALIZED, // made local by LTO
  LOG_UNSEEN,       // unknown: the function comes from optscope_add_times()
};

struct log_unit {
  uint32_t linkage;
  uint32_t cycle_size; // above 1: the unit is a call graph SCC, and this is its first function
};

struct log_size {
  uint32_t unit, instructions, blocks;
  uint32_t shape; // a hash of the body, which recognizes a local function that LTO has renamed
};

struct log_code_bytes {
  uint32_t unit, bytes;
};

// The sections of the object file that take up memory in the program.
struct log_object_size {
  uint64_t code_bytes, read_only_bytes, data_bytes, bss_bytes;
};

// A call that was inlined. They are numbered within their stage, from 1.
struct log_inline_site {
  uint32_t parent;     // the inlined call that contains this one, or 0
  uint32_t file, line; // where the callee is defined
};

// The bytes of machine code from one source line. `site` is its inlined call, or 0 if none.
struct log_code_line {
  uint32_t site, file, line; // with no file, the line is an enum log_no_line
  uint32_t bytes;
};

enum log_no_line { LOG_NO_LOCATION, LOG_PADDING };

struct log_long_span {
  uint64_t start_wall_ns, wall_ns, cpu_ns;
  uint32_t unit;
  uint16_t pass, depth;
};

// One run of a pass manager, under LLVM's time-trace profiler. Times are of CLOCK_MONOTONIC.
struct log_trace {
  uint64_t start_ns, wall_ns;
  uint64_t cpu_ns; // the events' times are scaled so that they add up to this
};

struct log_trace_event {
  uint64_t start_ns, wall_ns;
  uint32_t name, detail; // 0 for an empty text
};

// As stat() gives it.
struct log_file_identity {
  uint64_t device, inode;
};

struct log_place {
  uint32_t file, line, column; // `file` is 0 if there is no place
};

// A location in a function after the optimizer: of inlined code, or of a call that was inlined.
// They are numbered from 1 in each stage.
struct log_location {
  uint32_t unit;
  struct log_place place;
  uint32_t inlined_at; // an earlier location, or 0
  uint32_t function;   // the LOG_LOCATION_NAME of the source function that holds the place
};

// The head of a LOG_REMARK. Next come the log_place of the remark, of each argument and of each
// inline frame. Then strings, each a varint length and its bytes: the pass, the remark's name, each
// argument's key and value, each frame's function.
struct log_remark {
  uint64_t hotness;
  uint32_t unit, argument_count;
  uint16_t frame_count;
  uint8_t type; // an enum remark_type
  uint8_t has_hotness;
  uint32_t unused;
};

// A hash of a function's IR or MIR after the stage. A replay is exact if it gets the same hashes.
struct log_digest {
  uint64_t value;
  uint32_t unit, unused;
};

// A function or a variable uses another, before any pass has run: it calls it, or holds its
// address. A LOG_REFERENCES is the number of these as 64 bits, then they, and then the directory
// and the name of each file. Its files are numbered from 1, apart from those of LOG_FILE.
struct log_reference {
  // The map_hash() of a function's symbol, or any number that tells a variable from all others. If
  // `to` is 0, the record only says where `from` is defined.
  uint64_t from, to;
  uint32_t file, line; // in the source of `from` itself, and not of what was inlined; 0 if unknown
};

// A pass has run on a function whose IR is recorded or, if `unit` is the module, on all functions.
struct log_ir_run {
  uint32_t pass, unit;
};

enum log_ir_form { LOG_FORM_IR, LOG_FORM_MIR, LOG_FORM_GONE };

// Identifies one instruction of a LOG_IR text; debug instructions have no mark. An instruction or a
// block keeps its number from one text of the function to the next.
struct log_mark {
  uint32_t instruction, block, file, line;
};

// The head of a LOG_IR: a function that may have changed. Next come its marks, then strings: the
// symbols inlined by the pass, one a line; the printed function; its calls (formats/ir_text.h).
struct log_ir {
  uint32_t unit;
  uint32_t pass; // 0 at the start of the stage
  uint32_t form; // an enum log_ir_form
  uint32_t blocks, mark_count;
};

// The head of a LOG_IR_ROWS, which says the same as a LOG_IR. Next come the changes to the
// function's last text (wire/ir_rows.h), unless it is gone, and then the inlined symbols.
struct log_ir_rows {
  struct log_ir ir;
  uint32_t length; // of the changes
};

enum log_dump_event {
  LOG_DUMP_ENTER, // a pass begins; the record has no text
  LOG_DUMP_BEFORE,
  LOG_DUMP_AFTER,
  LOG_DUMP_INVALIDATED,
  LOG_DUMP_START, // a stage begins
};

struct log_dump {
  uint64_t run;     // the number of this pass run in the stage, from 1
  uint64_t cpu_ns;  // after a pass, how long it took
  uint64_t subject; // identifies what is printed; an empty text repeats this subject's last
  uint32_t pass;
  uint16_t depth;
  uint8_t event; // an enum log_dump_event
  uint8_t form;
};
