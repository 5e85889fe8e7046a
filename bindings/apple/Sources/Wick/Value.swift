// Inputs and outputs, which own their elements.
import CWick

/// Elements in row-major order.
public struct Tensor: Equatable, Sendable {
  public let dtype: DType
  public let shape: [Int]
  public let bytes: [UInt8]

  public init<Element: TensorElement>(_ elements: [Element], shape: [Int]) throws {
    try self.init(dtype: Element.dtype, shape: shape, bytes: elements.withUnsafeBytes { Array($0) })
  }

  /// For any dtype.
  public init(dtype: DType, shape: [Int], bytes: [UInt8]) throws {
    let needed = shape.reduce(dtype.size as Int?) { count, size in
      guard size >= 0, let product = count?.multipliedReportingOverflow(by: size), !product.overflow else { return nil }
      return product.partialValue
    }
    guard needed == bytes.count else {
      throw WickError(status: .invalidInput, description: "\(bytes.count) bytes are not a \(dtype) \(shape)")
    }
    (self.dtype, self.shape, self.bytes) = (dtype, shape, bytes)
  }

  /// Throws unless `Element` has the tensor's dtype.
  public func elements<Element: TensorElement>(as type: Element.Type = Element.self) throws -> [Element] {
    guard Element.dtype == dtype, MemoryLayout<Element>.stride == dtype.size else {
      throw WickError(status: .invalidInput, description: "the elements are \(dtype), not \(Element.self)")
    }
    return bytes.withUnsafeBytes { Array($0.bindMemory(to: Element.self)) }
  }
}

/// A tensor, or one of Python's plain values.
public enum Value: Equatable, Sendable {
  case tensor(Tensor)
  case int(Int64)
  case double(Double)
  case bool(Bool)
  case string(String)
  case none

  /// Throws unless this is a tensor.
  public func tensor() throws -> Tensor {
    guard case .tensor(let tensor) = self else {
      throw WickError(status: .invalidInput, description: "\(self) is not a tensor")
    }
    return tensor
  }
}

/// What a method takes or gives at one position. A plain number has an empty shape.
public struct Description: Equatable, Sendable {
  /// The model's own, such as "wave" or "state.0.keys", or else the position, such as "2".
  public let name: String
  public let isTensor: Bool
  public let dtype: DType
  public let shape: [Int]
  /// Whether the shape is only an upper bound.
  public let isDynamic: Bool

  init(_ value: wick_value, name: String = "") {
    self.name = name
    isTensor = value.kind == WICK_TENSOR
    dtype = DType(code: value.dtype)
    shape = UnsafeBufferPointer(start: value.sizes, count: Int(value.rank)).map { Int($0) }
    isDynamic = value.dynamic != 0
  }
}

extension Value {
  init(copying output: wick_value) throws {
    if output.kind == WICK_NONE {
      self = .none
      return
    }
    let form = Description(output)
    var output = output
    var bytes = [UInt8](repeating: 0, count: form.shape.reduce(form.dtype.size, *))
    try check { error in bytes.withUnsafeMutableBytes { wick_value_copy(&output, $0.baseAddress, $0.count, error) } }
    let tensor = try Tensor(dtype: form.dtype, shape: form.shape, bytes: bytes)
    switch (Int(output.kind), form.dtype) {
    case (WICK_STRING, _): self = .string(String(decoding: bytes, as: UTF8.self))
    case (WICK_NUMBER, .int64): self = .int(try tensor.elements()[0])
    case (WICK_NUMBER, .float64): self = .double(try tensor.elements()[0])
    case (WICK_NUMBER, .bool): self = .bool(try tensor.elements()[0])
    default: self = .tensor(tensor)
    }
  }

  /// The C API's kind, and the elements.
  func stored() throws -> (kind: Int, tensor: Tensor) {
    switch self {
    case .tensor(let tensor): return (WICK_TENSOR, tensor)
    case .int(let number): return (WICK_NUMBER, try Tensor([number], shape: []))
    case .double(let number): return (WICK_NUMBER, try Tensor([number], shape: []))
    case .bool(let flag): return (WICK_NUMBER, try Tensor([flag], shape: []))
    case .string(let text): return (WICK_STRING, try Tensor(Array(text.utf8), shape: [text.utf8.count]))
    case .none: return (WICK_NONE, try Tensor([UInt8](), shape: [0]))
    }
  }
}
