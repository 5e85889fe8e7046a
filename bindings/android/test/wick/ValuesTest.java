package wick;

import static wick.Tests.bytes;
import static wick.Tests.equal;
import static wick.Tests.file;
import static wick.Tests.filled;
import static wick.Tests.program;
import static wick.Tests.refused;
import static wick.Tests.thrown;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Locale;
import wick.WickException.Status;

/** Tensors of each dtype, numbers and None, on their way in and out. */
final class ValuesTest {
  private static ByteBuffer direct(int size) {
    return ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
  }

  /** The elements of a .npy file, which has them last. */
  private static ByteBuffer stored(String path, Description description) throws IOException {
    byte[] npy = bytes(path);
    int size = (int) description.byteCount();
    return ByteBuffer.wrap(npy, npy.length - size, size).order(ByteOrder.nativeOrder());
  }

  static void testALoopCopiesNothing() {
    try (Module module = program("io/none_and_numbers_out")) {
      Value place = module.inputPlace("forward", 0, 3);
      ByteBuffer[] buffers = {null, direct(64), null, null, null, null};
      for (float x : new float[] {1, 5}) {
        place.getData().asFloatBuffer().put(new float[] {x, x, x});
        List<Value> outputs = module.runInPlace("forward", buffers, place);
        equal(outputs.get(1).toFloatArray(), module.run(filled(x, 3)).get(1).toFloatArray());
        equal(buffers[1].getFloat(8), outputs.get(1).toFloatArray()[2]);
      }
      buffers[1] = direct(8);
      refused(Status.INVALID_INPUT, "output 1", () -> module.runInPlace("forward", buffers, place));
      thrown(IllegalArgumentException.class, "larger", () -> module.inputPlace("forward", 0, 4));
    }
  }

  static void testResultsArePyTorchs() throws IOException {
    String[] cases = {"casts", "bool-arithmetic", "int64-above-2-53-arithmetic", "uint8-with-int8", "wraparound"};
    for (String name : cases) {
      try (Module module = Module.load(Source.file(file("dtypes/" + name + "/model.pte")))) {
        List<Description> wanted = module.describeInputs("forward");
        Value[] inputs = new Value[wanted.size()];
        for (int i = 0; i < inputs.length; ++i) {
          Description input = wanted.get(i);
          ByteBuffer elements = stored("dtypes/" + name + "/0.in" + i + ".npy", input);
          inputs[i] = Value.tensor(input.getDtype(), elements, input.getShape());
        }
        int i = 0;
        for (Value output : module.run(inputs)) {
          equal(output.getData(), stored("dtypes/" + name + "/0.out" + i++ + ".npy", output.description));
        }
        equal(i > 0, true);
      }
    }
  }

  static void testEachDtypeArrivesUnderItsOwnName() {
    try (Module module = program("state/zero_start")) {
      for (DType dtype : DType.values()) {
        if (dtype == DType.FLOAT32) continue;
        Value input = Value.tensor(dtype, direct(6 * dtype.getSize()), 2, 3);
        refused(Status.INVALID_INPUT, " " + dtype.name().toLowerCase(Locale.ROOT), () -> module.run(input));
      }
    }
  }

  static void testArraysComeBackAsTheyWent() {
    equal(Value.tensor(new double[] {1, -2.5}, 2).toDoubleArray(), new double[] {1, -2.5});
    equal(Value.tensor(new int[] {1, -2}, 1, 2).toIntArray(), new int[] {1, -2});
    equal(Value.tensor(new long[] {Long.MIN_VALUE}).toLongArray(), new long[] {Long.MIN_VALUE});
    equal(Value.tensor(new boolean[] {true, false}, 2).toBooleanArray(), new boolean[] {true, false});
    equal(Value.tensor(DType.COMPLEX64, filled(3, 2).getData(), 1).toFloatArray(), new float[] {3, 3});
    equal(Value.string("\u00e9").getShape(), new long[] {2});
    thrown(IllegalStateException.class, "float32 [2]", () -> filled(1, 2).toIntArray());
  }

  static void testNumbersAndNone() {
    try (Module module = program("io/numbers_in")) {
      Value result = module.run(filled(2, 4), Value.number(3), Value.number(0.5), Value.number(true)).get(0);
      equal(result.toFloatArray(), filled(6.5f, 4).toFloatArray());
    }
    try (Module module = program("io/none_and_numbers_out")) {
      List<Value> outputs = module.run(filled(1, 3));
      equal(outputs.toString(), "[none, float32 [3], int64 number, none, float64 number, bool number]");
      equal(outputs.get(2).toLongArray(), new long[] {7});
      equal(outputs.get(4).toDoubleArray(), new double[] {2.5});
      equal(outputs.get(5).toBooleanArray(), new boolean[] {false});
      refused(Status.INVALID_INPUT, "input 0", () -> module.run(Value.NONE));
    }
  }

  static void testDirectInputsAreSharedAndOutputsAreNot() {
    Value first;
    try (Module module = program("io/none_and_numbers_out")) {
      ByteBuffer buffer = direct(12);
      Value input = Value.tensor(DType.FLOAT32, buffer, 3);
      first = module.run(input).get(1);
      buffer.putFloat(4, 8);
      equal(module.run(input).get(1).toFloatArray(), new float[] {1, 9, 1});
    }
    equal(first.toFloatArray(), new float[] {1, 1, 1});
  }

  static void testBadTensorsAreRefused() {
    Class<IllegalArgumentException> illegal = IllegalArgumentException.class;
    thrown(illegal, "takes 24 bytes, but got 20", () -> Value.tensor(new float[5], 2, 3));
    thrown(illegal, "negative", () -> Value.tensor(new float[6], -2, -3));
    thrown(illegal, "too large", () -> Value.tensor(new float[0], 1L << 32, 1L << 32));
    thrown(illegal, "nativeOrder", () -> Value.tensor(DType.FLOAT32, ByteBuffer.allocateDirect(4), 1));
    try (Module module = program("state/zero_start")) {
      ByteBuffer skewed = direct(25).put((byte) 0);
      refused(Status.INVALID_INPUT, "aligned", () -> module.run(Value.tensor(DType.FLOAT32, skewed, 2, 3)));
      refused(Status.INVALID_INPUT, "[3, 2]", () -> module.run(filled(1, 3, 2)));
      refused(Status.INVALID_INPUT, "17", () -> module.run(Value.tensor(new float[0], new long[17])));
      refused(Status.INVALID_INPUT, "got 0", module::run);
      equal(module.run(filled(1, 2, 3)).get(0).toFloatArray()[0], 2f);
    }
  }
}
