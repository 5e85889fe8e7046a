package wick;

import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** An object of the tasks library. Calls take turns, and cancelling never waits for one. */
final class Handle {
  private final Object turn = new Object();
  private final LongConsumer cancel;
  private final LongConsumer free;
  // Native code reads their buffers for as long as the object lives.
  private final Sources sources;
  // Written with both monitors held, so either serves to read it.
  private long pointer;

  Handle(long pointer, Sources sources, LongConsumer cancel, LongConsumer free) {
    this.pointer = pointer;
    this.sources = sources;
    this.cancel = cancel;
    this.free = free;
  }

  <T> T get(LongFunction<T> call) {
    synchronized (turn) {
      if (pointer == 0) throw new IllegalStateException("it is closed");
      return call.apply(pointer);
    }
  }

  void run(LongConsumer call) {
    get(open -> {
      call.accept(open);
      return null;
    });
  }

  synchronized void cancel() {
    if (pointer != 0) cancel.accept(pointer);
  }

  void close() {
    cancel();
    synchronized (turn) {
      synchronized (this) {
        free.accept(pointer);
        pointer = 0;
      }
    }
  }
}
