#include "wire/command.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE_BYTES = 64 * 1024 * 1024 };

// The file's bytes and a NUL, for the caller to free. NULL if it is unreadable or too large.
static char *read_whole(const char *path, size_t *length) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return NULL;
  char *bytes = NULL;
  ssize_t got = 1;
  *length = 0;
  for (size_t capacity = 0; got > 0;) {
    if (*length == capacity) {
      capacity = capacity ? 2 * capacity : 4096;
      char *larger = capacity > LARGEST_FILE_BYTES ? NULL : realloc(bytes, capacity);
      if (!larger)
        break;
      bytes = larger;
    }
    got = read(file, bytes + *length, capacity - *length);
    *length += got > 0 ? (size_t)got : 0;
  }
  close(file);
  if (got != 0) {
    free(bytes);
    return NULL;
  }
  bytes[*length] = '\0';
  return bytes;
}

// Fills in `arguments` from `bytes`. On failure it frees the command.
static bool list_arguments(struct command *command) {
  size_t count = 0;
  for (size_t at = 0; at < command->length; at += strlen(command->bytes + at) + 1)
    count++;
  command->arguments = count ? (char **)calloc(count + 1, sizeof(char *)) : NULL;
  if (!command->arguments) {
    command_free(command);
    return false;
  }
  for (size_t i = 0, at = 0; i < count; at += strlen(command->bytes + at) + 1)
    command->arguments[i++] = command->bytes + at;
  return true;
}

static bool read_from_kernel(struct command *command) {
  *command = (struct command){0};
  command->bytes = read_whole("/proc/self/cmdline", &command->length);
  return command->bytes && list_arguments(command);
}

void command_free(struct command *command) {
  free(command->bytes);
  free((void *)command->arguments);
  *command = (struct command){0};
}

// ---- A program that is started as `ld.so PROGRAM`

// In `ld.so PROGRAM` the kernel runs ld.so as the program, so AT_BASE (its loader's address) is 0.
static bool was_started_by_loader(void) {
  return getauxval(AT_BASE) == 0;
}

char *const *command_skip_loader(char *const arguments[]) {
  static const char *const with_value[] = {
      "--library-path",         "--inhibit-rpath",    "--audit", "--preload", "--argv0",
      "--glibc-hwcaps-prepend", "--glibc-hwcaps-mask"};
  for (arguments += *arguments != NULL; *arguments && text_after(*arguments, "--"); arguments++)
    for (size_t i = 0; i < COUNT_OF(with_value); i++)
      if (arguments[1] && strcmp(*arguments, with_value[i]) == 0) {
        arguments++;
        break;
      }
  return arguments;
}

void command_program(char path[PATH_MAX]) {
  struct command command;
  if (was_started_by_loader() && read_from_kernel(&command)) {
    const char *program = *command_skip_loader(command.arguments);
    if (!program || !realpath(program, path)) // fails for a relative path after chdir()
      snprintf(path, PATH_MAX, "%s", program ? program : "");
    command_free(&command);
    return;
  }
  ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = '\0';
}

// ---- Response files

// How response files are quoted. rustc has one argument a line. LLVM's tools use GNU quoting, or
// Windows quoting in clang-cl and lld-link; --rsp-quoting on the command line overrides that.
static enum word_quoting quoting_of(char *const arguments[]) {
  const char *name = path_basename(arguments[0]), *chosen = NULL;
  if (text_after(name, "rustc") || text_after(name, "clippy-driver"))
    return WORDS_LINES;
  bool windows = strstr(name, "clang-cl") || strcmp(name, "cl") == 0 || strstr(name, "lld-link");
  for (char *const *word = arguments + 1; *word; word++) {
    const char *next = word[1] ? word[1] : "", *value = text_after(*word, "--rsp-quoting");
    windows |= strcmp(*word, "--driver-mode=cl") == 0 ||
               (strcmp(*word, "-flavor") == 0 && strcmp(next, "link") == 0);
    if (value)
      chosen = *value ? value + 1 : next;
  }
  return (chosen ? strcmp(chosen, "windows") == 0 : windows) ? WORDS_WINDOWS : WORDS_GNU;
}

// Returns text for the caller to free, or NULL if the bytes are not UTF-16.
static char *convert_utf16(char *bytes, size_t length) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == (iconv_t)-1)
    return NULL;
  size_t room = 2 * length;
  char *text = calloc(room + 1, 1), *out = text;
  if (text && iconv(converter, &bytes, &length, &out, &room) == (size_t)-1) {
    free(text);
    text = NULL;
  }
  iconv_close(converter);
  return text;
}

// LLVM reads UTF-16 of either byte order if it has a byte order mark, and all else as UTF-8.
static char *read_response_file(const char *path) {
  size_t length;
  char *bytes = read_whole(path, &length);
  if (!bytes || !(text_after(bytes, "\xff\xfe") || text_after(bytes, "\xfe\xff")))
    return bytes;
  char *text = convert_utf16(bytes, length);
  free(bytes);
  return text;
}

// A response file that is being expanded. `outer` is the response file that named it.
struct open_file {
  struct stat status;
  const struct open_file *outer;
};

// Only regular files, since reading a pipe would steal the program's input; and no recursion.
static bool can_expand(const struct open_file *file) {
  for (const struct open_file *outer = file->outer; outer; outer = outer->outer)
    if (outer->status.st_dev == file->status.st_dev && outer->status.st_ino == file->status.st_ino)
      return false;
  return S_ISREG(file->status.st_mode);
}

// Writes `word` to `out` or, for "@file", the words in that file. LLVM also expands an "@file"
// inside a response file, relative to the working directory. rustc does not.
static void expand_word(FILE *out, const char *word, enum word_quoting quoting,
                        const struct open_file *outer) {
  struct open_file file = {.outer = outer};
  bool names_file = word[0] == '@' && !(outer && quoting == WORDS_LINES) &&
                    stat(word + 1, &file.status) == 0 && can_expand(&file);
  char *text = names_file ? read_response_file(word + 1) : NULL;
  if (!text) {
    fwrite(word, 1, strlen(word) + 1, out);
    return;
  }
  char *rest = text + (text_after(text, "\xef\xbb\xbf") ? 3 : 0); // UTF-8's byte order mark
  for (const char *inner; (inner = words_next(&rest, quoting));)
    if (inner[0] || quoting != WORDS_GNU) // LLVM drops the empty word that '' stands for
      expand_word(out, inner, quoting, &file);
  free(text);
}

bool command_read(struct command *command) {
  struct command given;
  *command = (struct command){0};
  if (!read_from_kernel(&given))
    return false;
  char *const *words =
      was_started_by_loader() ? command_skip_loader(given.arguments) : given.arguments;
  FILE *out = *words ? open_memstream(&command->bytes, &command->length) : NULL;
  if (out) {
    for (enum word_quoting quoting = quoting_of(words); *words; words++)
      expand_word(out, *words, quoting, NULL);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
      command_free(command);
  }
  command_free(&given);
  return command->bytes && list_arguments(command);
}

bool command_is_source_file(const char *word) {
  static const char *const extensions[] = {".c",  ".cc",  ".cpp", ".cxx", ".c++", ".C", ".cppm",
                                           ".cu", ".i",   ".ii",  ".m",   ".mm",  ".f", ".f90",
                                           ".F",  ".F90", ".adb", ".rs",  ".zig", ".ll"};
  const char *extension = word[0] == '-' ? NULL : strrchr(word, '.');
  for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
    if (strcmp(extension, extensions[i]) == 0)
      return true;
  return false;
}

const char *command_source(char *const arguments[]) {
  const char *output = NULL;
  for (size_t i = 1; arguments[0] && arguments[i]; i++) {
    // The value of -main-file-name, which clang's driver adds, lacks the source's folder.
    if (strcmp(arguments[i - 1], "-o") == 0)
      output = arguments[i];
    else if (command_is_source_file(arguments[i]) &&
             strcmp(arguments[i - 1], "-main-file-name") != 0)
      return arguments[i];
  }
  return output;
}
