package wick;

import java.nio.ByteBuffer;

/** The functions of wick/tasks.h, which only the libwick_jni.so that is built with tasks has. They trust their handles. */
final class NativeTasks {
  static {
    System.loadLibrary("wick_jni");
    try {
      freeTokenizer(0);
    } catch (UnsatisfiedLinkError missing) {
      throw new UnsatisfiedLinkError("this libwick_jni.so has no tasks library; use build_aar --with-tasks");
    }
  }

  private NativeTasks() {}

  static native long loadTokenizer(byte[][] paths, ByteBuffer[] buffers, long[] ranges);

  static native void freeTokenizer(long tokenizer);

  static native int[] encode(long tokenizer, byte[] text, boolean addSpecial, boolean allowSpecial);

  static native byte[] decode(long tokenizer, int[] tokens, boolean allowSpecial);

  /** The sources are the model, a tokenizer, its configuration, a template, and then the data files. */
  static native long openChat(byte[][] paths, ByteBuffer[] buffers, long[] ranges, long[] options);

  static native void freeChat(long chat);

  static native void begin(long chat, byte[] text, boolean completes, float repetitionPenalty, float temperature,
      int topK, float topP, float minP, long seed, int maxTokens, byte[][] stops);

  /** Null after the last piece. */
  static native byte[] nextPiece(long chat);

  /** Gives the tokens, and writes the other fields of wick_reply in their order. */
  static native int[] reply(long chat, double[] fields);

  /** Null past the last message. */
  static native byte[] message(long chat, int index, boolean role);

  static native void add(long chat, byte[] role, byte[] text);

  static native void rewind(long chat, int count);

  static native void cancelChat(long chat);

  static native long openTranscriber(byte[][] paths, ByteBuffer[] buffers, long[] ranges, long[] options);

  static native void freeTranscriber(long transcriber);

  /** The one source may be null. */
  static native void beginRecording(
      long transcriber, byte[][] paths, ByteBuffer[] buffers, long[] ranges, byte[] language, float pause);

  static native void feed(long transcriber, float[] samples, int frames, int sampleRate, int channels);

  static native void flush(long transcriber);

  /** Writes the start and the end, and the four texts of wick_segment. False if there is no segment. */
  static native boolean nextSegment(long transcriber, double[] times, byte[][] texts);

  static native void cancelTranscriber(long transcriber);
}
