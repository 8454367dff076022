package io.icekeel.functions

import java.util.Locale

import scala.reflect.ClassTag

import io.icekeel.functions.Translation.Call
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{BinaryType, StringType}

private object Strings extends Family {
  private val MaxPaddedLength: Int = 1024
  private val DigestBits: Set[Long] = Set(0, 224, 256, 384, 512)

  /** These have their own cases of an i, or drop the accents of capitals. */
  private val OwnCases: Set[String] = Set("az", "el", "lt", "tr")

  private val PlainPattern: String =
    "The pattern must be a constant that is [plain enough](pushdown.md#regular-expressions)."

  override val all: Seq[Registration[Translation]] = Seq(
    function[StartsWith]("startswith(<text>, 'a')", "The prefix must be a constant.") {
      case StartsWith(value, Bytes(prefix)) => LikePattern.startingWith(prefix).test(value)
    },
    function[EndsWith]("endswith(<text>, 'b')", "The suffix must be a constant.") {
      case EndsWith(value, Bytes(suffix)) => LikePattern.endingWith(suffix).test(value)
    },
    function[Contains]("contains(<text>, 'a')", "The part must be a constant.") {
      case Contains(value, Bytes(part)) => LikePattern.containing(part).test(value)
    },
    function[Like]("<text> LIKE '%a_%'", "The pattern must be a constant.", !_.right.foldable)(
      Function.unlift {
        case Like(value, Bytes(pattern), escape) =>
          LikePattern.parse(pattern.toString, escape).map(_.test(value))
        case _ => None
      }).also("<text> ILIKE '%É_%'"),
    function[RLike]("<text> RLIKE <regex>", PlainPattern, !_.right.foldable)(Function.unlift(call =>
      regex(call.right).map(pattern => Call("rlike", Seq(call.left), Seq(text(pattern.source)))))),
    function[RegExpExtract]("regexp_extract(<text>, <regex>, 1)", PlainPattern, extraction(_).isEmpty)(
      Function.unlift(extraction)).also("regexp_extract(<text>, <regex>, 0)"),
    function[Length]("length(<text>)", "Binary values stay with Spark.") {
      case Length(value) if value.dataType == StringType => Call("length", Seq(value))
    },
    function[Substring]("substring(<text>, <count>, <count>)", "Binary values stay with Spark.") {
      case Substring(value, Integer(position), Integer(length)) if value.dataType == StringType =>
        Call("substring", Seq(value), Seq(integer(position), integer(length)))
      case call if call.dataType == StringType => Call("substring", call.children)
    }.also("substring(<text>, 2, 13)", "substring(<text>, -3)"),
    function[Concat]("concat(<text>, '-', <text>)", "Lists stay with Spark.") {
      case call if call.children.nonEmpty && (call.dataType == StringType || call.dataType == BinaryType) =>
        Call("concat", call.children)
    },
    function[ConcatWs](
      "concat_ws(', ', <text>, <text>)",
      "The separator must be a constant. Lists stay with Spark.") {
      case ConcatWs(Text(separator) +: parts) if parts.nonEmpty =>
        Call("concat_ws", parts, Seq(text(separator)))
    },
    changedCase[Lower]("lower"),
    changedCase[Upper]("upper"),
    trim[StringTrim]("trim").also("btrim(<text>, 'a雪')"),
    trim[StringTrimLeft]("ltrim"),
    trim[StringTrimRight]("rtrim").also("trim(TRAILING 'bc' FROM <text>)"),
    pad[StringLPad]("lpad"),
    pad[StringRPad]("rpad").also("rpad(<text>, 3, '')"),
    function[StringReplace](
      "replace(<text>, 'ab', 'é')",
      "What is found and what is put must be constants.") {
      case StringReplace(value, Text(found), Text(put)) if found.nonEmpty =>
        Call("replace", Seq(value), Seq(text(found), text(put)))
    },
    function[StringInstr]("instr(<text>, 'a')", "The part must be a constant.") {
      case StringInstr(value, Text(part)) if part.nonEmpty => Call("instr", Seq(value), Seq(text(part)))
    },
    function[ElementAt]("split_part(<text>, 'a', 2)", "The delimiter and the part must be constants.") {
      case ElementAt(StringSplitSQL(value, Text(delimiter)), Integer(part), Some(Text("")), false)
          if delimiter.nonEmpty && part != 0 =>
        Call("split_part", Seq(value), Seq(text(delimiter), integer(part)))
    }.also("split_part(<text>, 'bb', -1)"),
    plain[Md5]("md5", "md5(<text>)"),
    function[Sha2]("sha2(<text>, <bits>)", "The length must be a constant.") {
      case Sha2(value, Integer(bits)) if DigestBits(bits) => Call("sha2", Seq(value), Seq(integer(bits)))
    }
  )

  private def regex(pattern: Expression): Option[RegexPattern] =
    Text.unapply(pattern).flatMap(RegexPattern.translate)

  private def extraction(call: RegExpExtract): Option[Translation] = for {
    pattern <- regex(call.regexp)
    group <- Integer.unapply(call.idx) if group >= 0 && group <= pattern.groups
  } yield Call("regexp_extract", Seq(call.subject), Seq(text(pattern.source), integer(group)))

  private def changedCase[E <: Expression: ClassTag](name: String): Registration[Translation] =
    function[E](
      s"$name(<text>)",
      "It stays with Spark if the driver's language is Azerbaijani, Greek, Lithuanian or Turkish.") {
      case call if !OwnCases(Locale.getDefault.getLanguage) => Call(name, call.children)
    }

  private def trim[E <: String2TrimExpression: ClassTag](name: String): Registration[Translation] =
    function[E](s"$name(<text>)", "The characters must be a constant.")(
      Function.unlift(call =>
        call.children
          .lift(1)
          .fold(Option(" "))(Text.unapply)
          .map(letters => Call(name, call.children.take(1), Seq(text(letters))))))

  private def pad[E <: Expression: ClassTag](name: String): Registration[Translation] =
    function[E](
      s"$name(<text>, 14, 'x雪')",
      s"The padding must be a constant, and the length one of up to $MaxPaddedLength.",
      isLong)(Function.unlift(call =>
      Some(call.children).collect {
        case Seq(value, Integer(length), Text(padding)) if !isLong(call) =>
          Call(name, Seq(value), Seq(integer(length), text(padding)))
      }))

  private def isLong(pad: Expression): Boolean =
    Integer.unapply(pad.children(1)).forall(length => length < 0 || length > MaxPaddedLength)
}
