package wick;

import java.io.Closeable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Speech to text, one recording at a time. Any thread may use it, and calls take turns. Only {@link #close} frees the
 * native memory. A language is a code such as "de", or null for that of the first speech.
 */
public final class Transcriber implements Closeable {
  private final Handle handle;
  // Native code reads its buffer until the next recording.
  private Source audio;

  private Transcriber(Options options, Sources files) {
    long pointer = NativeTasks.openTranscriber(files.paths, files.buffers, files.ranges, options.packed());
    handle = new Handle(pointer, files, NativeTasks::cancelTranscriber, NativeTasks::freeTranscriber);
  }

  /** A Whisper model from `wick convert`. */
  public static Transcriber open(Options options, Source model) {
    return new Transcriber(options, new Sources(Collections.singletonList(model)));
  }

  /** Reads an audio file, and gives each segment as it comes. */
  public void transcribe(Source file, String language, Consumer<Segment> onSegment) {
    Objects.requireNonNull(file);
    handle.run(open -> {
      begin(file, language, 0);
      drain(onSegment);
    });
  }

  /** Begins a recording that is fed. After {@code pause} seconds of quiet, unless 0, audio is transcribed at once. */
  public void begin(String language, float pause) {
    begin(null, language, pause);
  }

  /** Takes the first {@code count} samples, interleaved and from -1 to 1. Gives the segments that are ready. */
  public List<Segment> feed(float[] samples, int count, int sampleRate, int channels) {
    if (channels < 1 || count < 0 || count > samples.length || count % channels != 0) {
      throw new IllegalArgumentException(count + " of " + samples.length + " samples are not frames of " + channels);
    }
    return segmentsAfter(open -> NativeTasks.feed(open, samples, count / channels, sampleRate, channels));
  }

  /** The segments of the rest of what was fed. More may be fed afterwards. */
  public List<Segment> flush() {
    return segmentsAfter(NativeTasks::flush);
  }

  /** Ends the recording. Its calls then throw, with the status CANCELLED. */
  public void cancel() {
    handle.cancel();
  }

  @Override
  public void close() {
    handle.close();
  }

  private void begin(Source file, String language, float pause) {
    Sources files = new Sources(Collections.singletonList(file));
    byte[] code = language != null ? Native.encode(language) : null;
    handle.run(open -> {
      NativeTasks.beginRecording(open, files.paths, files.buffers, files.ranges, code, pause);
      audio = file;
    });
  }

  private List<Segment> segmentsAfter(LongConsumer call) {
    List<Segment> segments = new ArrayList<>();
    handle.run(call.andThen(open -> drain(segments::add)));
    return segments;
  }

  private void drain(Consumer<Segment> onSegment) {
    double[] times = new double[2];
    byte[][] texts = new byte[4][];
    while (handle.get(open -> NativeTasks.nextSegment(open, times, texts))) onSegment.accept(new Segment(times, texts));
  }
}
