package io.icekeel.support

import java.math.{BigDecimal, BigInteger}
import java.time.{Instant, LocalDate, LocalDateTime, ZoneOffset}

import scala.collection.compat._
import scala.util.Random

import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.types._

/** Spark types and values. Most values come from a small range, so that filters and keys hit. */
final class RandomData(random: Random, namePrefixes: Seq[String] = Seq("c")) {
  private var names = 0

  def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

  def name(): String = {
    names += 1
    s"${namePrefixes(names % namePrefixes.size)}$names"
  }

  /** When a name was given out. Renames only add letters. */
  def age(name: String): Int = name.filter(_.isDigit).toIntOption.getOrElse(0)

  def struct(depth: Int, width: Int): StructType = StructType(
    Seq.fill(1 + random.nextInt(width))(StructField(name(), dataType(depth))))

  def dataType(depth: Int): DataType = random.nextInt(if (depth == 0) 3 else 6) match {
    case 3 => struct(depth - 1, 3)
    case 4 => ArrayType(dataType(depth - 1))
    case 5 => MapType(pick(StringType, IntegerType), dataType(depth - 1))
    case _ => pick(RandomData.Primitives: _*)
  }

  def valueOrNull(ty: DataType): Any = if (random.nextInt(6) == 0) null else value(ty)

  def literal(ty: DataType): String = Literal.create(value(ty), ty).sql

  private def value(ty: DataType): Any = {
    val number = if (random.nextInt(10) == 0) random.nextLong() else random.nextInt(40) - 5L
    def instant = Instant.ofEpochSecond(number % 20000000000L, random.nextInt(2) * 999999000L)
    ty match {
      case BooleanType => number % 2 == 0
      case IntegerType => number.toInt
      case LongType => number
      case FloatType => pick(number / 3f, number / 3f, Float.NaN, -0f)
      case DoubleType => pick(number / 3d, number / 3d, Double.NaN, -0d)
      case decimal: DecimalType =>
        new BigDecimal(
          BigInteger.valueOf(number).pow(3).remainder(BigInteger.TEN.pow(decimal.precision)),
          decimal.scale)
      case DateType => LocalDate.ofEpochDay(number % 100000)
      case TimestampType => instant
      case TimestampNTZType => LocalDateTime.ofInstant(instant, ZoneOffset.UTC)
      case StringType => pick("", "é", "a common prefix ") + number
      case BinaryType => BigInteger.valueOf(number).toByteArray
      case StructType(fields) => Row.fromSeq(fields.toSeq.map(field => valueOrNull(field.dataType)))
      case ArrayType(element, _) => Seq.fill(random.nextInt(4))(valueOrNull(element))
      case MapType(key, item, _) => Seq.fill(random.nextInt(4))((value(key), valueOrNull(item))).toMap
      case other => sys.error(s"no values of $other")
    }
  }
}

object RandomData {

  /** `ICEKEEL_SEEDS=100..400` runs other seeds, and `ICEKEEL_SEEDS=7` repeats one. */
  def seedsOr(default: String): Range = {
    val ends = sys.env.getOrElse("ICEKEEL_SEEDS", default).split("\\.\\.").map(_.toInt)
    ends.head to ends.last
  }

  private val Primitives: Seq[DataType] = Seq(
    BooleanType,
    IntegerType,
    LongType,
    FloatType,
    DoubleType,
    DecimalType(7, 2),
    DecimalType(15, 0),
    DecimalType(25, 9),
    DateType,
    TimestampType,
    TimestampNTZType,
    StringType,
    StringType,
    BinaryType
  )

  def isPrimitive(ty: DataType): Boolean = ty.isInstanceOf[DecimalType] || Primitives.contains(ty)
}
