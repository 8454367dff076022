package io.icekeel.functions

import io.icekeel.functions.Translation.Call
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.types.IntegerType

/** Iceberg's partition transforms, which Spark calls as static methods of one class for each type. */
private object Transforms extends Family {
  private val Package: String = "org.apache.iceberg.spark.functions"

  private val Periods: Map[String, String] =
    Seq("Years", "Months", "Days", "Hours")
      .map(name => (s"$Package.${name}Function", name.toLowerCase(java.util.Locale.ROOT)))
      .toMap

  private val Sized: Map[String, String] =
    Map(s"$Package.BucketFunction" -> "bucket", s"$Package.TruncateFunction" -> "truncate")

  override val all: Seq[Registration[Translation]] = Seq(
    function[StaticInvoke](
      "<catalog>.system.bucket(7, <text>)",
      "Iceberg's `truncate`, `years`, `months`, `days` and `hours` are native too. A count or width must be a constant.",
      Always
    )(Function.unlift(translate)))

  private def translate(call: StaticInvoke): Option[Translation] = {
    val owner = call.staticObject.getName.takeWhile(_ != '$')
    call.arguments match {
      case _ if call.functionName != "invoke" => None
      case Seq(value) => Periods.get(owner).map(Call(_, Seq(value)))
      case Seq(Literal(size: Int, IntegerType), value) if size > 0 =>
        Sized.get(owner).map(Call(_, Seq(value), Seq(Wire.literal(size, IntegerType))))
      case _ => None
    }
  }
}
