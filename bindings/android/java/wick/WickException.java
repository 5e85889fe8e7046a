package wick;

/** Wick refused a file or a call. The message names the cause, and the module stays usable. */
public final class WickException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The failures of wick_status, in its order. */
  public enum Status {
    INVALID_FILE,
    UNSUPPORTED,
    NOT_FOUND,
    INVALID_INPUT,
    INVALID_ARGUMENT,
    OUT_OF_MEMORY,
    LIMIT_EXCEEDED,
    CANCELLED,
    BUSY,
    IO_ERROR,
    BACKEND_FAILED
  }

  private final Status status;

  WickException(Status status, String message) {
    super(message);
    this.status = status;
  }

  /** For native code. */
  WickException(int status, byte[] message) {
    this(Status.values()[status - 1], Native.decode(message));
  }

  public Status getStatus() {
    return status;
  }
}
