package wick;

import java.io.Closeable;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Objects;

/** Text to tokens, and back. Only {@link #close} frees the native memory. */
public final class Tokenizer implements Closeable {
  private final Handle handle;

  private Tokenizer(long pointer) {
    handle = new Handle(pointer, null, open -> {}, NativeTasks::freeTokenizer);
  }

  /** From a tokenizer.json, or a converted model. */
  public static Tokenizer load(Source file) {
    Sources files = new Sources(Collections.singletonList(file));
    return new Tokenizer(NativeTasks.loadTokenizer(files.paths, files.buffers, files.ranges));
  }

  /** With what the model expects around a text. A special token's spelling is plain text. */
  public int[] encode(String text) {
    return encode(text, true, false);
  }

  public int[] encode(String text, boolean addSpecial, boolean allowSpecial) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    return handle.get(open -> NativeTasks.encode(open, bytes, addSpecial, allowSpecial));
  }

  /** Leaves out special tokens. */
  public String decode(int[] tokens) {
    return decode(tokens, false);
  }

  public String decode(int[] tokens, boolean allowSpecial) {
    Objects.requireNonNull(tokens);
    return Native.decode(handle.get(open -> NativeTasks.decode(open, tokens, allowSpecial)));
  }

  @Override
  public void close() {
    handle.close();
  }
}
