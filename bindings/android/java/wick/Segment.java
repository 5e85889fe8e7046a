package wick;

/** A phrase of a recording; see wick_segment. */
public final class Segment {
  public static final String VTT_HEADER = "WEBVTT\n\n";

  /** Seconds from the start of the recording. */
  public final double start;
  public final double end;
  public final String text;
  public final String language;
  /** Its cue in an SRT file. */
  public final String srt;
  /** Its cue in a VTT file, which starts with {@link #VTT_HEADER}. */
  public final String vtt;

  Segment(double[] times, byte[][] texts) {
    start = times[0];
    end = times[1];
    text = Native.decode(texts[0]);
    language = Native.decode(texts[1]);
    srt = Native.decode(texts[2]);
    vtt = Native.decode(texts[3]);
  }
}
