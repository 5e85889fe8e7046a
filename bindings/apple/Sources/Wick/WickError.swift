// Failures of the C API as Swift errors.
import CWick

/// Wick refused a file or a call. The module stays usable.
public struct WickError: Error, CustomStringConvertible {
  /// As `wick_status`. It is not an enum because the list may grow.
  public struct Status: RawRepresentable, Hashable, Sendable {
    public let rawValue: Int32
    public init(rawValue: Int32) { self.rawValue = rawValue }

    public static let invalidFile = Status(rawValue: Int32(WICK_INVALID_FILE))
    public static let unsupported = Status(rawValue: Int32(WICK_UNSUPPORTED))
    public static let notFound = Status(rawValue: Int32(WICK_NOT_FOUND))
    public static let invalidInput = Status(rawValue: Int32(WICK_INVALID_INPUT))
    public static let invalidArgument = Status(rawValue: Int32(WICK_INVALID_ARGUMENT))
    public static let outOfMemory = Status(rawValue: Int32(WICK_OUT_OF_MEMORY))
    public static let limitExceeded = Status(rawValue: Int32(WICK_LIMIT_EXCEEDED))
    public static let cancelled = Status(rawValue: Int32(WICK_CANCELLED))
    public static let ioError = Status(rawValue: Int32(WICK_IO_ERROR))
    public static let backendFailed = Status(rawValue: Int32(WICK_BACKEND_FAILED))
  }

  public let status: Status
  /// Names the cause.
  public let description: String

  package init(status: Status, description: String) { (self.status, self.description) = (status, description) }
}

/// Calls a fallible C function, whose last argument `body` is given.
package func check(_ body: (UnsafeMutablePointer<wick_error>) -> wick_status) throws {
  try withUnsafeTemporaryAllocation(of: wick_error.self, capacity: 1) { storage in
    let error = storage.baseAddress!
    let status = body(error)
    if status == WICK_OK { return }
    let message = UnsafeRawPointer(error).assumingMemoryBound(to: CChar.self)
    throw WickError(status: .init(rawValue: status), description: String(cString: message))
  }
}
