package io.icekeel.functions

import java.util.regex.Pattern

import scala.collection.compat._
import scala.util.Try
import scala.util.matching.Regex

/** A regular expression in Rust's syntax. */
private final case class RegexPattern(source: String, groups: Int)

/**
 * Rewrites the Java patterns on which the two engines agree. Both take the leftmost match, and try
 * alternatives and repeats in the same order. They differ in their classes of characters, which are spelled
 * out here, and in a repeated group that can be empty or that captures, which is refused.
 */
private object RegexPattern {
  private val MaxLength: Int = 500

  private val Classes: Map[Char, String] =
    Map('d' -> "0-9", 'w' -> "0-9A-Za-z_", 's' -> "\\x{9}-\\x{D}\\x{20}")
  private val Controls: Map[Char, Char] = Map('t' -> '\t', 'n' -> '\n', 'r' -> '\r', 'f' -> '\f')
  private val Dot: String = "[^\\x{A}\\x{D}\\x{85}\\x{2028}\\x{2029}]"
  private val Repeat: Regex = """(?:[*+?]|\{(\d{1,2})(?:,\d{0,2})?\})\??""".r

  private final case class Part(source: String, mayBeEmpty: Boolean, captures: Boolean = false)

  /**
   * Java can start a match between the halves of a character, which only a pattern with such a half could
   * tell.
   */
  def translate(pattern: String): Option[RegexPattern] = for {
    compiled <- Try(Pattern.compile(pattern)).toOption
    if pattern.length <= MaxLength && pattern.forall(_ < Character.MIN_SURROGATE)
    whole <- new Reader(pattern).alternatives()
  } yield RegexPattern(whole.source, compiled.matcher("").groupCount)

  /** Takes a pattern that Java has compiled. Each step gives None for what it refuses. */
  private final class Reader(pattern: String) {
    private var rest: String = pattern

    private def skip(start: String): Boolean = rest.startsWith(start) && {
      rest = rest.drop(start.length); true
    }

    private def next(): Char = {
      val first = rest.head
      rest = rest.tail
      first
    }

    def alternatives(): Option[Part] = sequence(Part("", mayBeEmpty = true)).flatMap { first =>
      if (!skip("|")) Some(first)
      else
        alternatives().map(others =>
          Part(
            s"${first.source}|${others.source}",
            first.mayBeEmpty || others.mayBeEmpty,
            first.captures || others.captures))
    }

    private def sequence(start: Part): Option[Part] = {
      var whole = Option(start)
      while (whole.nonEmpty && rest.headOption.exists(!"|)".contains(_)))
        whole =
          for (before <- whole; part <- atom().flatMap(repeated))
            yield Part(
              before.source + part.source,
              before.mayBeEmpty && part.mayBeEmpty,
              before.captures || part.captures)
      whole
    }

    private def repeated(part: Part): Option[Part] =
      Repeat.findPrefixMatchOf(rest).fold(Option(part)) { repeat =>
        rest = repeat.after.toString
        val mayBeAbsent = "*?".contains(repeat.matched.head) || Option(repeat.group(1)).exists(_.toInt == 0)
        Option.when(!part.mayBeEmpty && (!part.captures || repeat.matched.head == '?'))(
          Part(part.source + repeat.matched, mayBeAbsent, part.captures))
      }

    private def atom(): Option[Part] = next() match {
      case '(' if skip("?:") => group("(?:", captures = false)
      case '(' => group("(", captures = true)
      case anchor @ ('^' | '$') => Some(Part(anchor.toString, mayBeEmpty = true))
      case '*' | '+' | '?' | '{' => None
      case '.' => Some(Part(Dot, mayBeEmpty = false))
      case '[' => members(if (skip("^")) "[^" else "[").map(Part(_, mayBeEmpty = false))
      case '\\' if Classes.contains(rest.head.toLower) && rest.head < 0x80 =>
        Some(Part(namedClass(), mayBeEmpty = false))
      case other => letter(other).map(Part(_, mayBeEmpty = false))
    }

    private def group(opening: String, captures: Boolean): Option[Part] =
      alternatives()
        .filter(_ => skip(")"))
        .map(inner => Part(s"$opening${inner.source})", inner.mayBeEmpty, captures || inner.captures))

    private def namedClass(): String = {
      val name = next()
      s"[${if (name.isUpper) "^" else ""}${Classes(name.toLower)}]"
    }

    /**
     * A dash counts only between two letters or at an end. Java's releases differ on a class within a negated
     * one.
     */
    private def members(opening: String): Option[String] = {
      var listed = Option("")
      while (listed.nonEmpty && !(listed.exists(_.nonEmpty) && skip("]"))) {
        val member = next() match {
          case '[' | ']' | '&' => None
          case '-' =>
            Option.when(listed.contains("") && !rest.startsWith("-") || rest.startsWith("]"))("\\x{2D}")
          case '\\' if Classes.contains(rest.head) => Some(Classes(next()))
          case first => letter(first).flatMap(range)
        }
        listed = for (before <- listed; added <- member) yield before + added
      }
      listed.map(opening + _ + "]")
    }

    private def range(first: String): Option[String] =
      if (rest.startsWith("-]") || !skip("-")) Some(first)
      else Some(next()).filterNot("[&-".contains(_)).flatMap(letter).map(last => s"$first-$last")

    private def letter(first: Char): Option[String] = {
      val plain =
        if (first != '\\') Some(first)
        else
          Some(next()).flatMap(escaped =>
            if (escaped.isLetterOrDigit) Controls.get(escaped) else Some(escaped))
      plain.map(found => s"\\x{${found.toInt.toHexString}}")
    }
  }
}
