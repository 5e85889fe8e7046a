// The types of elements, and the Swift types that have their layout.
import CWick

public struct DType: Hashable, Sendable, CustomStringConvertible {
  let code: wick_dtype

  /// The bytes that one element takes.
  public var size: Int { wick_dtype_size(code) }
  public var description: String { String(cString: wick_dtype_name(code)) }

  public static let uint8 = DType(code: Int32(WICK_UINT8))
  public static let int8 = DType(code: Int32(WICK_INT8))
  public static let int16 = DType(code: Int32(WICK_INT16))
  public static let int32 = DType(code: Int32(WICK_INT32))
  public static let int64 = DType(code: Int32(WICK_INT64))
  public static let float16 = DType(code: Int32(WICK_FLOAT16))
  public static let float32 = DType(code: Int32(WICK_FLOAT32))
  public static let float64 = DType(code: Int32(WICK_FLOAT64))
  public static let complex32 = DType(code: Int32(WICK_COMPLEX32))
  public static let complex64 = DType(code: Int32(WICK_COMPLEX64))
  public static let complex128 = DType(code: Int32(WICK_COMPLEX128))
  public static let bool = DType(code: Int32(WICK_BOOL))
  public static let qint8 = DType(code: Int32(WICK_QINT8))
  public static let quint8 = DType(code: Int32(WICK_QUINT8))
  public static let qint32 = DType(code: Int32(WICK_QINT32))
  public static let bfloat16 = DType(code: Int32(WICK_BFLOAT16))
  public static let quint4x2 = DType(code: Int32(WICK_QUINT4X2))
  public static let quint2x4 = DType(code: Int32(WICK_QUINT2X4))
  public static let bits16 = DType(code: Int32(WICK_BITS16))
  public static let float8E5m2 = DType(code: Int32(WICK_FLOAT8_E5M2))
  public static let float8E4m3fn = DType(code: Int32(WICK_FLOAT8_E4M3FN))
  public static let float8E5m2fnuz = DType(code: Int32(WICK_FLOAT8_E5M2FNUZ))
  public static let float8E4m3fnuz = DType(code: Int32(WICK_FLOAT8_E4M3FNUZ))
  public static let uint16 = DType(code: Int32(WICK_UINT16))
  public static let uint32 = DType(code: Int32(WICK_UINT32))
  public static let uint64 = DType(code: Int32(WICK_UINT64))
}

/// A type whose bytes are one element of `dtype`. A complex type, for one, can be made to conform.
public protocol TensorElement {
  static var dtype: DType { get }
}

extension Bool: TensorElement { public static var dtype: DType { .bool } }
extension Int8: TensorElement { public static var dtype: DType { .int8 } }
extension Int16: TensorElement { public static var dtype: DType { .int16 } }
extension Int32: TensorElement { public static var dtype: DType { .int32 } }
extension Int64: TensorElement { public static var dtype: DType { .int64 } }
extension UInt8: TensorElement { public static var dtype: DType { .uint8 } }
extension UInt16: TensorElement { public static var dtype: DType { .uint16 } }
extension UInt32: TensorElement { public static var dtype: DType { .uint32 } }
extension UInt64: TensorElement { public static var dtype: DType { .uint64 } }
extension Float: TensorElement { public static var dtype: DType { .float32 } }
extension Double: TensorElement { public static var dtype: DType { .float64 } }
