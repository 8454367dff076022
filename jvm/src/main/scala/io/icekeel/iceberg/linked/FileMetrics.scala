package io.icekeel.iceberg.linked

import java.lang.{Long => JLong}
import java.lang.reflect.Constructor
import java.math.{BigDecimal, BigInteger}
import java.nio.ByteBuffer
import java.util.{HashMap, Map => JMap}

import com.google.protobuf.ByteString
import io.icekeel.proto.FileSummary
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.{Metrics, MetricsConfig, MetricsModes, MetricsUtil, Schema}
import org.apache.iceberg.types.{Conversions, Type, Types}
import org.apache.iceberg.util.{BinaryUtil, UnicodeUtil}

/** Applies the table's metrics modes to the native writer's raw statistics. */
private object FileMetrics {

  /** From Iceberg 1.10 on, metrics hold the types of their bounds. That constructor is not always public. */
  private val withBoundTypes: Option[Constructor[_]] = classOf[Metrics].getDeclaredConstructors
    .find(_.getParameterTypes.toSeq == classOf[JLong] +: Seq.fill[Class[_]](7)(classOf[JMap[_, _]]))
    .map(Reflect.accessible(_))

  def of(
      file: FileSummary,
      schema: Schema,
      config: MetricsConfig,
      withoutStatistics: Int => Boolean): Metrics = {
    val sizes, values, nulls, nans = new HashMap[Integer, JLong]
    val lowers, uppers = new HashMap[Integer, ByteBuffer]
    val boundTypes = new HashMap[Integer, Type]
    file.getColumnsList.forEach { column =>
      val id = column.getFieldId
      val ty = schema.findType(id)
      val isFloating = ty == Types.FloatType.get || ty == Types.DoubleType.get
      val wanted = MetricsUtil.metricsMode(schema, config, id)
      if (wanted != MetricsModes.None.get && kindOf(ty) != "VARIANT") sizes.put(id, column.getSize)
      // Nothing in a list or map has an accessor. Java tracks floats itself, and takes the rest from the footer.
      val isCounted = schema.accessorForField(id) != null && (isFloating || !withoutStatistics(id))
      val mode = if (isCounted) wanted else MetricsModes.None.get
      if (mode != MetricsModes.None.get) {
        values.put(id, file.getRows)
        nulls.put(id, column.getNulls)
        if (isFloating) nans.put(id, column.getNans)
      }
      for (length <- boundLength(mode) if column.hasLower && kindOf(ty) != "VARIANT") {
        boundTypes.put(id, ty)
        bound(ty, column.getLower, length, upper = false).foreach(lowers.put(id, _))
        bound(ty, column.getUpper, length, upper = true).foreach(uppers.put(id, _))
      }
    }
    val rows = Long.box(file.getRows)
    withBoundTypes.fold(new Metrics(rows, sizes, values, nulls, nans, lowers, uppers))(
      _.newInstance(rows, sizes, values, nulls, nans, lowers, uppers, boundTypes).asInstanceOf[Metrics])
  }

  private def boundLength(mode: MetricsModes.MetricsMode): Option[Int] = mode match {
    case truncate: MetricsModes.Truncate => Some(truncate.length)
    case _: MetricsModes.Full => Some(Int.MaxValue)
    case _ => None
  }

  /** There is no upper bound where a truncated one cannot be rounded up. */
  private def bound(ty: Type, plain: ByteString, length: Int, upper: Boolean): Option[ByteBuffer] = {
    val bytes = ByteBuffer.wrap(plain.toByteArray)
    def text: Literal[CharSequence] = Literal.of(plain.toStringUtf8: CharSequence)
    ty match {
      case _: Types.StringType if upper =>
        Option(UnicodeUtil.truncateStringMax(text, length)).map(_.toByteBuffer)
      case _: Types.StringType => Some(UnicodeUtil.truncateStringMin(text, length).toByteBuffer)
      case _: Types.BinaryType if upper =>
        Option(BinaryUtil.truncateBinaryMax(Literal.of(bytes), length)).map(_.value)
      case _: Types.BinaryType => Some(BinaryUtil.truncateBinaryMin(Literal.of(bytes), length).value)
      case decimal: Types.DecimalType =>
        // Up to 18 digits are stored as little-endian integers.
        val bigEndian = if (decimal.precision <= 18) bytes.array.reverse else bytes.array
        Some(Conversions.toByteBuffer(ty, new BigDecimal(new BigInteger(bigEndian), decimal.scale)))
      // Iceberg stores every other bound in Parquet's plain form.
      case _ => Some(bytes)
    }
  }
}
