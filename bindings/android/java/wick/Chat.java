package wick;

import java.io.Closeable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * A conversation with a language model. Any thread may use it, and calls take turns. Only {@link #close} frees the
 * native memory.
 */
public final class Chat implements Closeable {
  public static final class Message {
    public final String role;
    public final String text;

    private Message(byte[] role, byte[] text) {
      this.role = Native.decode(role);
      this.text = Native.decode(text);
    }
  }

  private final Handle handle;

  private Chat(Options options, List<Source> sources) {
    Sources files = new Sources(sources);
    long pointer = NativeTasks.openChat(files.paths, files.buffers, files.ranges, options.packed());
    handle = new Handle(pointer, files, NativeTasks::cancelChat, NativeTasks::freeChat);
  }

  /** A file from `wick convert`. */
  public static Chat open(Options options, Source model) {
    return open(options, model, null, null, null);
  }

  /** A file from another exporter. Each of the three text files may be null; see wick_chat_options. */
  public static Chat open(Options options, Source model, Source tokenizer, Source tokenizerConfig, Source chatTemplate,
      Source... dataFiles) {
    List<Source> sources = new ArrayList<>(Arrays.asList(model, tokenizer, tokenizerConfig, chatTemplate));
    sources.addAll(Arrays.asList(dataFiles));
    return new Chat(options, sources);
  }

  /** Adds a user's message, unless it is null, and replies. {@code onPiece} gets whole characters as they come. */
  public Reply send(String text, Sampling sampling, Consumer<String> onPiece) {
    return reply(text != null ? Native.encode(text) : null, false, sampling, onPiece);
  }

  /** Continues a text, with no template and apart from the conversation. */
  public Reply complete(String prompt, Sampling sampling, Consumer<String> onPiece) {
    return reply(Native.encode(prompt), true, sampling, onPiece);
  }

  /** Adds a message without a reply, such as one of the "system". */
  public void add(String role, String text) {
    handle.run(open -> NativeTasks.add(open, Native.encode(role), Native.encode(text)));
  }

  public List<Message> getMessages() {
    return handle.get(open -> {
      List<Message> messages = new ArrayList<>();
      for (byte[] role; (role = NativeTasks.message(open, messages.size(), true)) != null; ) {
        messages.add(new Message(role, NativeTasks.message(open, messages.size(), false)));
      }
      return messages;
    });
  }

  /** Keeps the first {@code count} messages. The cache still serves for them. */
  public void rewind(int count) {
    if (count < 0) throw new IllegalArgumentException("a count may not be negative, but is " + count);
    handle.run(open -> NativeTasks.rewind(open, count));
  }

  /** Ends the running reply, which keeps its text so far. */
  public void cancel() {
    handle.cancel();
  }

  @Override
  public void close() {
    handle.close();
  }

  // The turn is held throughout. Each call takes it again, since onPiece may have closed the chat.
  private Reply reply(byte[] text, boolean completes, Sampling how, Consumer<String> onPiece) {
    return handle.get(open -> {
      NativeTasks.begin(open, text, completes, how.repetitionPenalty, how.temperature, how.topK, how.topP, how.minP,
          how.seed, how.maxTokens, how.stops);
      StringBuilder whole = new StringBuilder();
      for (byte[] bytes; (bytes = handle.get(NativeTasks::nextPiece)) != null; ) {
        String piece = Native.decode(bytes);
        whole.append(piece);
        onPiece.accept(piece);
      }
      return new Reply(whole.toString(), open);
    });
  }
}
