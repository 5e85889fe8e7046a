package wick;

import java.io.Closeable;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/**
 * A program and its state. Any thread may call any function at any time: calls of one method take turns, and different
 * methods run at once. Refusals are {@link WickException}s. Only {@link #close} frees the native memory.
 */
public final class Module implements Closeable {
  /** A loaded method. Its monitor is held from a call's start until the outputs are copied. */
  private static final class Method {
    final long handle;

    Method(long handle) {
      this.handle = handle;
    }
  }

  private final long instance;
  private final List<String> methodNames;
  private final List<String> metadataKeys = new ArrayList<>();
  // Native code reads their buffers for as long as the instance lives.
  private final List<Source> sources;
  // Calls share this lock. Changing the state, and closing, take it alone.
  private final ReadWriteLock use = new ReentrantReadWriteLock();
  // Guarded by its own monitor, which is never held for long, so that cancel() does not wait.
  private final Map<String, Method> methods = new HashMap<>();
  private volatile boolean closing;
  private boolean freed;

  private Module(long program, Options options, List<Source> sources) {
    List<String> names = new ArrayList<>();
    for (byte[] name; (name = Native.methodName(program, names.size())) != null; ) names.add(Native.decode(name));
    for (int i = 0; i < names.size(); ++i) {
      if (Native.isMetadata(program, i)) metadataKeys.add(names.get(i));
    }
    this.methodNames = Collections.unmodifiableList(names);
    this.sources = sources;
    this.instance = Native.createInstance(
        program, options.threads, options.reference, options.instructionLimit, options.memoryLimit, options.seed,
        options.precision);
  }

  /** The native library's version, such as "0.1.0". */
  public static String version() {
    return Native.decode(Native.version());
  }

  public static Module load(Source program, Source... dataFiles) {
    return load(new Options(), program, dataFiles);
  }

  /** {@code dataFiles} are the .ptd files that hold weights kept outside the program. */
  public static Module load(Options options, Source program, Source... dataFiles) {
    List<Source> sources = new ArrayList<>(Arrays.asList(dataFiles));
    sources.add(0, program);
    Sources files = new Sources(sources);
    long handle = Native.loadProgram(files.paths, files.buffers, files.ranges);
    try {
      return new Module(handle, options, sources);
    } finally {
      Native.freeProgram(handle);
    }
  }

  public List<String> getMethods() {
    return methodNames;
  }

  /** What the file stores by key, such as "sample_rate": one value, or one for each item of a list. */
  public Map<String, List<Value>> getMetadata() {
    checkOpen();
    Map<String, List<Value>> entries = new LinkedHashMap<>();
    for (String key : metadataKeys) entries.put(key, run(key));
    return entries;
  }

  /** This also loads the method, which its first call would do otherwise. */
  public List<Description> describeInputs(String method) {
    return describe(method, Native.INPUT_DESCRIPTIONS);
  }

  public List<Description> describeOutputs(String method) {
    return describe(method, Native.OUTPUT_DESCRIPTIONS);
  }

  /** Runs "forward". */
  public List<Value> run(Value... inputs) {
    return run("forward", inputs);
  }

  /** The outputs are copies, which stay valid after later calls and after closing. */
  public List<Value> run(String method, Value... inputs) {
    // The caller could change its array between the two passes over it.
    return perform(method, null, inputs.clone(), null);
  }

  /** Runs "forward". */
  public Map<String, Value> runNamed(Map<String, Value> inputs) {
    return runNamed("forward", inputs);
  }

  /** Inputs and outputs by {@link Description#getName}. Inputs that were None at export may be left out. */
  public Map<String, Value> runNamed(String method, Map<String, Value> inputs) {
    Map<String, Value> given = new LinkedHashMap<>(inputs);
    byte[][] names = given.keySet().stream().map(Native::encode).toArray(byte[][]::new);
    Map<String, Value> outputs = new LinkedHashMap<>();
    for (Value output : perform(method, names, given.values().toArray(new Value[0]), null)) {
      outputs.put(output.description.getName(), output);
    }
    return outputs;
  }

  /**
   * A tensor over the memory where a method keeps an input, which {@link #runInPlace} need not copy. Calls overwrite it,
   * so fill its data before each. It must not be touched once the module is closed.
   */
  public Value inputPlace(String method, int index, long... shape) {
    Description input = describeInputs(method).get(index);
    Description tensor = new Description(Value.Kind.TENSOR, input.dtype, false, shape);
    if (tensor.byteCount() > input.byteCount()) throw new IllegalArgumentException(tensor + " is larger than " + input);
    return holding(use.readLock(), () -> {
      Method loaded = find(method);
      synchronized (loaded) {
        ByteBuffer place = Native.inputPlace(loaded.handle, index, tensor.byteCount());
        return new Value(tensor, place != null ? place : Buffers.allocate(tensor.byteCount()));
      }
    });
  }

  /**
   * {@code buffers} has a direct buffer or null for each output, whose remaining bytes fit its largest shape. The
   * outputs share those, and are copies where there is none.
   */
  public List<Value> runInPlace(String method, ByteBuffer[] buffers, Value... inputs) {
    ByteBuffer[] outputs = buffers.clone();
    for (int i = 0; i < outputs.length; ++i) {
      if (outputs[i] == null) continue;
      if (!outputs[i].isDirect() || outputs[i].isReadOnly()) {
        throw new IllegalArgumentException("the buffer for output " + i + " must be direct and writable");
      }
      outputs[i] = outputs[i].slice();
    }
    return perform(method, null, inputs.clone(), outputs);
  }

  /** Makes the calls that are running now end with the status CANCELLED before their next instruction. */
  public void cancel() {
    synchronized (methods) {
      for (Method method : methods.values()) Native.cancel(method.handle);
    }
  }

  /** Gives the state its first values again. Like the two below, it waits for running calls. */
  public void reset() {
    holding(use.writeLock(), () -> {
      Native.reset(instance);
      return null;
    });
  }

  public byte[] saveState() {
    return holding(use.writeLock(), () -> {
      ByteBuffer state = Buffers.allocate(Native.saveState(instance, null));
      Native.saveState(instance, state);
      return Buffers.toArray(state);
    });
  }

  /** Refuses, and changes nothing, if the state is damaged or was saved from another program. */
  public void restoreState(byte[] state) {
    holding(use.writeLock(), () -> {
      Native.restoreState(instance, Buffers.copyOf(state));
      return null;
    });
  }

  /** Cancels running calls, waits for them to end, and frees the module. Later calls throw IllegalStateException. */
  @Override
  public void close() {
    closing = true;
    // A call that has passed its check but not yet started would miss a single cancellation.
    while (!use.writeLock().tryLock()) {
      cancel();
      LockSupport.parkNanos(1_000_000);
    }
    try {
      if (freed) return;
      freed = true;
      synchronized (methods) {
        methods.clear();
      }
      Native.freeInstance(instance);
      sources.clear();
    } finally {
      use.writeLock().unlock();
    }
  }

  private void checkOpen() {
    if (closing) throw new IllegalStateException("the module is closed");
  }

  private <T> T holding(Lock lock, Supplier<T> body) {
    // Also before locking, so that callers who keep trying cannot hold close() off.
    checkOpen();
    lock.lock();
    try {
      checkOpen();
      return body.get();
    } finally {
      lock.unlock();
    }
  }

  private Method find(String name) {
    synchronized (methods) {
      if (methods.containsKey(name)) return methods.get(name);
    }
    long handle = Native.method(instance, Native.encode(name));
    synchronized (methods) {
      methods.putIfAbsent(name, new Method(handle));
      return methods.get(name);
    }
  }

  private List<Description> describe(String method, int list) {
    return holding(use.readLock(), () -> {
      long handle = find(method).handle;
      Description[] descriptions = new Description[Native.count(handle, list)];
      Arrays.setAll(descriptions, i -> Description.of(handle, list, i));
      return Arrays.asList(descriptions);
    });
  }

  private List<Value> perform(String method, byte[][] names, Value[] inputs, ByteBuffer[] outputs) {
    return holding(use.readLock(), () -> {
      Method loaded = find(method);
      synchronized (loaded) {
        checkOpen();
        call(loaded.handle, names, inputs, outputs);
        return collectOutputs(loaded.handle, outputs);
      }
    });
  }

  private static void call(long method, byte[][] names, Value[] inputs, ByteBuffer[] outputs) {
    int length = 0;
    for (Value input : inputs) length += 3 + input.description.shape.length;
    long[] layouts = new long[length];
    ByteBuffer[] buffers = new ByteBuffer[inputs.length];
    int next = 0;
    for (int i = 0; i < inputs.length; ++i) {
      Description input = inputs[i].description;
      layouts[next++] = input.kind.ordinal();
      layouts[next++] = input.dtype.code;
      layouts[next++] = input.shape.length;
      for (long size : input.shape) layouts[next++] = size;
      buffers[i] = inputs[i].data;
    }
    Native.run(method, names, layouts, buffers, outputs);
  }

  private static List<Value> collectOutputs(long method, ByteBuffer[] given) {
    Value[] outputs = new Value[Native.count(method, Native.OUTPUTS)];
    for (int i = 0; i < outputs.length; ++i) {
      Description description = Description.of(method, Native.OUTPUTS, i);
      if (given != null && i < given.length && given[i] != null) {
        ((Buffer) given[i]).limit((int) description.byteCount());  // Android 7 has only Buffer's.
        outputs[i] = new Value(description, given[i].slice());
        continue;
      }
      outputs[i] = new Value(description, Buffers.allocate(description.byteCount()));
      Native.copyOutput(method, i, outputs[i].data);
    }
    return Arrays.asList(outputs);
  }
}
