/// The narrowest numbers that float32 layers may multiply, if the processor has instructions for them.
public enum Precision: Int32, Sendable {
  case float32, bfloat16, float16
}
