package wick;

import java.util.Arrays;

/** How a reply's tokens are chosen, and when it ends; see wick_sampling. By default, always the likeliest. */
public final class Sampling {
  float repetitionPenalty;
  float temperature;
  int topK;
  float topP;
  float minP;
  long seed;
  int maxTokens;
  byte[][] stops = {};

  public Sampling repetitionPenalty(float penalty) {
    repetitionPenalty = penalty;
    return this;
  }

  public Sampling temperature(float temperature) {
    this.temperature = temperature;
    return this;
  }

  public Sampling topK(int count) {
    topK = checked(count);
    return this;
  }

  public Sampling topP(float probability) {
    topP = probability;
    return this;
  }

  public Sampling minP(float share) {
    minP = share;
    return this;
  }

  public Sampling seed(long seed) {
    this.seed = seed;
    return this;
  }

  public Sampling maxTokens(int count) {
    maxTokens = checked(count);
    return this;
  }

  public Sampling stop(String... strings) {
    stops = Arrays.stream(strings).map(Native::encode).toArray(byte[][]::new);
    return this;
  }

  private static int checked(int count) {
    if (count < 0) throw new IllegalArgumentException("a count may not be negative, but is " + count);
    return count;
  }
}
