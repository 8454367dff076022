package io.icekeel.functions

import scala.collection.compat._
import scala.util.matching.Regex

import io.icekeel.functions.Translation.{Call, SameAs}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private object NestedValues extends Family {
  private val Step: Regex = """\.([A-Za-z_][\w-]*)|\[(\d{1,9})\]""".r
  private val MaxSteps: Int = 32
  private val VariantTargets: Set[DataType] = Set(BooleanType, IntegerType, LongType, DoubleType, StringType)

  private val OfColumn: String = "It takes a column, or a field of one."
  private val PlainPath: String = "The path must be a constant of plain keys and indexes."

  override val all: Seq[Registration[Translation]] = Seq(
    function[Size]("size(<list>)", OfColumn) {
      case Size(value, true) => SameAs(Coalesce(Seq(Size(value, legacySizeOfNull = false), Literal(-1))))
      case call => nested("size", call)
    }.also("size(<map>)"),
    function[ElementAt]("element_at(<list>, <count>)", OfColumn, canFail) {
      case call if isMap(call.left) => nested("map_value", call)
      case call if call.defaultValueOutOfBound.isEmpty => nested("element_at", call, call.failOnError)
    }.also("try_element_at(<list>, -1)", "element_at(<map>, <text>)"),
    // Spark takes an index of any width, and narrows it.
    function[GetArrayItem]("<list>[<count>]", OfColumn, _.failOnError) { case call =>
      nested(
        "item",
        call.copy(ordinal = Cast(call.ordinal, IntegerType, None, EvalMode.LEGACY)),
        call.failOnError)
    }.also("<list>[bigint(<count>)]"),
    function[GetMapValue]("<map>['a']", OfColumn) { case call => nested("map_value", call) },
    function[ArrayContains]("array_contains(<list>, <count>)", OfColumn) { case call =>
      nested("array_contains", call)
    },
    function[GetJsonObject]("get_json_object(<json>, <path>)", PlainPath)(Function.unlift(call =>
      steps(call.path).map(Call("get_json_object", Seq(call.json), _))))
  ) ++ ifPresent("variant.VariantGet")(
    function[BinaryExpression](
      "variant_get(<variant>, <path>, 'string')",
      s"$PlainPath The type must be boolean, int, bigint, double or string.",
      Always)(
      Function.unlift(call =>
        steps(call.right)
          .filter(_ => VariantTargets(call.dataType))
          .map(Call("variant_get", Seq(call.left), _, startsWithNested = true))))
      .also("try_variant_get(<variant>, <path>, <variant type>)"))

  private def nested(name: String, call: Expression, failsOnError: Boolean = false): Call =
    Call(
      name,
      call.children,
      mode = if (failsOnError) EvalMode.ANSI else EvalMode.LEGACY,
      startsWithNested = true)

  private def isMap(value: Expression): Boolean = value.dataType.isInstanceOf[MapType]

  /** The index 0 is an error in any mode. */
  private def canFail(call: ElementAt): Boolean =
    !isMap(call.left) && (call.failOnError || Integer.unapply(call.right).forall(_ == 0))

  private def steps(path: Expression): Option[Seq[proto.Literal]] = Text.unapply(path).flatMap { whole =>
    val found = Step.findAllMatchIn(whole).toList
    Option.when(found.nonEmpty && found.size <= MaxSteps && whole == "$" + found.map(_.matched).mkString)(
      found.map(step => Option(step.group(1)).fold(integer(step.group(2).toLong))(text)))
  }
}
