package wick;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Objects;

/** Runs each method whose name starts with "test", and has what the tests share. Usage: Tests FOLDER_OF_CASES */
public final class Tests {
  interface Action {
    void run() throws Exception;
  }

  private static File folder;

  private Tests() {}

  public static void main(String[] arguments) throws IllegalAccessException {
    folder = new File(arguments[0]);
    int passed = 0;
    int failed = 0;
    Class<?>[] suites = {LoadingTest.class, NamesTest.class, ValuesTest.class, ThreadsTest.class, TasksTest.class};
    for (Class<?> suite : suites) {
      for (Method test : suite.getDeclaredMethods()) {
        if (!test.getName().startsWith("test")) continue;
        try {
          test.invoke(null);
          ++passed;
        } catch (InvocationTargetException failure) {
          failure.getCause().printStackTrace();
          ++failed;
        }
      }
    }
    System.out.println(passed + " passed, " + failed + " failed");
    System.exit(passed > 0 && failed == 0 ? 0 : 1);
  }

  static File file(String path) {
    return new File(folder, path);
  }

  static byte[] bytes(String path) throws IOException {
    return Files.readAllBytes(file(path).toPath());
  }

  static Module program(String name) {
    return Module.load(Source.file(file("programs/" + name + "/model.pte")));
  }

  static Value filled(float element, long... shape) {
    float[] elements = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
    Arrays.fill(elements, element);
    return Value.tensor(elements, shape);
  }

  static void equal(Object got, Object wanted) {
    if (!Objects.deepEquals(got, wanted)) {
      throw new AssertionError("got and wanted: " + Arrays.deepToString(new Object[] {got, wanted}));
    }
  }

  static <T extends Exception> T thrown(Class<T> type, String words, Action action) {
    try {
      action.run();
    } catch (Exception error) {
      if (type.isInstance(error) && error.getMessage().contains(words)) return type.cast(error);
      throw new AssertionError("wanted " + type.getSimpleName() + " with '" + words + "'", error);
    }
    throw new AssertionError("nothing was thrown");
  }

  static void refused(WickException.Status status, String words, Action action) {
    equal(thrown(WickException.class, words, action).getStatus(), status);
  }
}
