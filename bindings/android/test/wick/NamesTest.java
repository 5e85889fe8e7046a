package wick;

import static wick.Tests.equal;
import static wick.Tests.file;
import static wick.Tests.filled;
import static wick.Tests.refused;
import static wick.Tests.thrown;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Inputs and outputs by name, metadata and the seed. */
final class NamesTest {
  private NamesTest() {}

  private static Module named(long seed) {
    return Module.load(new Options().seed(seed), Source.file(file("named.pte")));
  }

  private static float[] noise(long seed) {
    try (Module module = named(seed)) {
      return module.run("noise", filled(0, 2)).get(0).toFloatArray();
    }
  }

  static void testCallsByName() {
    try (Module module = named(0)) {
      equal(module.describeInputs("forward").get(1).getName(), "state.total");
      equal(module.describeOutputs("forward").get(2).getName(), "more.0.low");
      Map<String, Value> inputs = new HashMap<>();
      inputs.put("gain", filled(3, 2));
      inputs.put("x", filled(2, 2));
      refused(WickException.Status.INVALID_INPUT, "no value for 'state.total'", () -> module.runNamed(inputs));
      inputs.put("state.total", filled(10, 2));
      Map<String, Value> outputs = module.runNamed(inputs);
      equal(outputs.get("y").toFloatArray(), new float[] {6, 6});
      equal(outputs.get("state.total").toFloatArray(), new float[] {12, 12});
    }
  }

  static void testMetadata() {
    try (Module module = named(0)) {
      Map<String, List<Value>> metadata = module.getMetadata();
      equal(metadata.keySet().toArray(), new Object[] {"sample_rate", "labels", "window"});
      equal(metadata.get("sample_rate").get(0).toLongArray(), new long[] {8000});
      equal(metadata.get("labels").get(1).toText(), "no");
      thrown(IllegalStateException.class, "expected a string", () -> metadata.get("window").get(0).toText());
    }
  }

  static void testSeed() {
    equal(noise(7), noise(7));
    equal(Arrays.equals(noise(7), noise(8)), false);
  }
}
