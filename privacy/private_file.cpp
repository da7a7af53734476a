#include "privacy/private_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>

#include "base/file.h"
#include "privacy/secrets.h"

namespace perfwrap {
namespace {

// A link or a FIFO under its name must neither lead elsewhere nor block.
File open_private_file(const std::string& folder, int flags) {
  return {folder + "/" + kPrivateFile, flags | O_NOFOLLOW | O_NONBLOCK};
}

std::string entries_within(const HiddenWords& words, int64_t room) {
  std::string text;
  for (const auto& [placeholder, word] : words) {
    const std::string entry = join({placeholder, std::to_string(word.size()), word}, " ") + "\n";
    if (std::ssize(text) + std::ssize(entry) <= room) text += entry;
  }
  return text;
}

// `rest` follows a placeholder.
std::optional<std::string_view> word_of_entry(std::string_view rest) {
  if (!rest.starts_with(' ')) return std::nullopt;
  size_t size = 0;
  const auto [end, error] = std::from_chars(rest.data() + 1, rest.data() + rest.size(), size);
  rest.remove_prefix(end - rest.data());
  if (error != std::errc() || !rest.starts_with(' ') || size >= rest.size() - 1 ||
      rest[size + 1] != '\n')
    return std::nullopt;
  return rest.substr(1, size);
}

// An apostrophe in prose follows a letter.
bool opens_quote(std::string_view text, size_t at) {
  return text[at] == '\'' && (at == 0 || contains(" \n=`($", text.substr(at - 1, 1)));
}

}  // namespace

Hide hide_into(HiddenWords& words, const Placeholders& placeholders) {
  return [&](std::string_view word) {
    return words.try_emplace(placeholders.of(word), word).first->first;
  };
}

bool create_private_file(const std::string& folder, const Strings& command,
                         const HiddenWords& words) {
  File file = open_private_file(folder, O_WRONLY | O_CREAT | O_EXCL);
  return file &&
         file.write("# " + shell_command(without_secrets(command)) + "\n" +
                    entries_within(words, INT64_MAX)) &&
         file.close();
}

bool add_to_private_file(const std::string& folder, const HiddenWords& words, int64_t most_bytes) {
  File file = open_private_file(folder, O_WRONLY | O_APPEND);
  struct stat info {};
  return file && fstat(file.fd(), &info) == 0 && S_ISREG(info.st_mode) &&
         file.write(entries_within(words, most_bytes - info.st_size)) && file.close();
}

HiddenWords read_private_file(const std::string& folder) {
  const Mapping file(open_private_file(folder, O_RDONLY), false);
  const std::string_view text = file.bytes();
  HiddenWords words;
  for (size_t at = text.find('\n'); (at = find_placeholder(text, at)) != std::string_view::npos;) {
    const std::string_view placeholder = text.substr(at, kPlaceholderSize);
    at += kPlaceholderSize;
    const auto word = word_of_entry(text.substr(at));
    if (!word) continue;
    // The first counts, so that nothing an agent adds can change the command.
    words.emplace(placeholder, *word);
    at = word->data() + word->size() - text.data();
  }
  return words;
}

std::string restore_word(std::string_view word, const HiddenWords& words) {
  return replace_placeholders(word, [&](std::string_view placeholder) {
    const auto found = words.find(placeholder);
    return found != words.end() ? found->second : std::string(kHidden);
  });
}

// A placeholder always needs quotes, and what is kept beside one holds no quote, and no control
// character but a carriage return at the end.
std::string restore_text(std::string_view text, const HiddenWords& words) {
  constexpr std::string_view kReturn = "\\x0d";
  std::string restored;
  size_t done = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!opens_quote(text, at)) continue;
    const size_t end = text.find('\'', at + 1);
    if (end == std::string_view::npos) break;
    std::string word(text.substr(at + 1, end - at - 1));
    if (has_placeholder(word)) {
      const bool has_return = at > done && text[at - 1] == '$' && word.ends_with(kReturn);
      if (has_return) word.replace(word.size() - kReturn.size(), kReturn.size(), "\r");
      restored += restore_word(text.substr(done, at - done - (has_return ? 1 : 0)), words);
      restored += shell_quote(restore_word(word, words));
      done = end + 1;
    }
    at = end;
  }
  return restored + restore_word(text.substr(done), words);
}

}  // namespace perfwrap
