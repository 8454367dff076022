package io.icekeel.rowlevel

/**
 * The query under a rewrite gives a row for each change: its kind, and the file id and position of the old
 * row. If the statement can make new rows, the written columns follow.
 */
object Change {
  val Kind: Int = 0
  val File: Int = 1
  val Position: Int = 2
  val NewRow: Int = 3

  /** The row stays, but its file is replaced. It may lack a position. */
  val Touches: Int = 0
  val Removes: Int = 1
  val Replaces: Int = 2

  /** It has no file or position. */
  val Adds: Int = 3
}
