package io.icekeel.rowlevel

import scala.collection.compat._

import io.icekeel.iceberg.TargetFile

/**
 * What must hold of a rewrite's tasks, if its commit is to lose no row and double none.
 *
 * @param pieces
 *   the file of each piece, by its number
 * @param planned
 *   the changes from which the tasks were planned
 * @param storedRows
 *   for a file whose manifest may be wrong
 */
private final class CommitCheck(
    pieces: IndexedSeq[TargetFile],
    planned: Changes,
    storedRows: TargetFile => Long) {

  /**
   * @param tasks
   *   each with the number of rows in its files
   * @param replaced
   *   the files that the commit would remove
   * @param changes
   *   with every attempt so far
   */
  def fault(tasks: Seq[(Receipt, Long)], replaced: Seq[TargetFile], changes: Changes): Option[String] = {
    val read = tasks.flatMap(_._1.pieces)
    val files = read.groupBy(piece => pieces(piece.number))
    def agree(what: String, sent: Long, applied: Long): Option[String] =
      Option.when(sent != applied)(s"its query gave $sent $what, and its tasks applied $applied")
    Option
      .when(changes.disagreements != planned.disagreements)(
        "a task that found changes ran again and found others, so its source gives other rows each time")
      .orElse(Option.when(read.map(_.number).sorted != pieces.indices)(
        "a part of a file was not rewritten just once"))
      .orElse(Option.when(replaced.toSet != files.keySet)("it would remove other files than were rewritten"))
      .orElse(files.flatMap { case (file, parts) => unbalanced(file, parts) }.headOption)
      .orElse(
        agree(
          "removals",
          planned.tasks.values.map(_.removals).sum,
          files.values.map(_.head.removalsMerged).sum))
      .orElse(agree("new rows", planned.tasks.values.map(_.newRows).sum, tasks.map(_._1.newRows).sum))
      .orElse(tasks.collectFirst {
        case (receipt, written) if written != receipt.kept + receipt.newRows =>
          s"a task read ${receipt.kept + receipt.newRows} rows and wrote $written"
      })
  }

  private def unbalanced(file: TargetFile, parts: Seq[PieceReceipt]): Option[String] = {
    val kept = parts.map(_.kept).sum
    def addsUp(removed: Long, rows: Long): Boolean =
      kept + removed <= rows && rows - kept - removed <= file.mostDeleted
    parts.map(_.removed).distinct.collectFirst {
      case removed if !addsUp(removed, file.rows) && !addsUp(removed, storedRows(file)) =>
        s"${file.location} has ${storedRows(file)} rows, of which $kept were kept and $removed removed"
    }
  }
}
