package wick;

import java.util.Arrays;

/** A finished reply; see wick_reply. */
public final class Reply {
  /** The ends of wick_finish, in its order. */
  public enum Finish {
    END,
    STOP_STRING,
    MAX_TOKENS,
    CONTEXT_FULL,
    CANCELLED
  }

  public final String text;
  public final Finish finish;
  public final int[] promptTokens;
  public final int[] tokens;
  /** How many of the prompt's tokens the cache already held. */
  public final int cachedTokens;
  public final int contextTokens;
  public final double promptSeconds;
  public final double tokensPerSecond;

  Reply(String text, long chat) {
    double[] fields = new double[6];
    int[] all = NativeTasks.reply(chat, fields);
    this.text = text;
    finish = Finish.values()[(int) fields[0] - 1];
    promptTokens = Arrays.copyOf(all, (int) fields[1]);
    tokens = Arrays.copyOfRange(all, promptTokens.length, all.length);
    cachedTokens = (int) fields[2];
    contextTokens = (int) fields[3];
    promptSeconds = fields[4];
    tokensPerSecond = fields[5];
  }
}
