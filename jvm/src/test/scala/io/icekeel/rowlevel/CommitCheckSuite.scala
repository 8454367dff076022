package io.icekeel.rowlevel

import io.icekeel.iceberg.TargetFile

class CommitCheckSuite extends munit.FunSuite {
  private val large = TargetFile("large", 0, 1000, rows = 100, mostDeleted = 0, isInOrder = true)
  private val deleted = large.copy(location = "deleted", rows = 50, mostDeleted = 5)
  private val planned = Changes(Map(0 -> Sent(10, 3, 77), 1 -> Sent(2, 0, 78)), Map.empty, 0)
  private val pieces =
    Seq(PieceReceipt(0, 60, 10, 10), PieceReceipt(1, 30, 10, 10), PieceReceipt(2, 45, 2, 2))

  private def fault(
      read: Seq[PieceReceipt] = pieces,
      newRows: Long = 3,
      unwritten: Long = 0,
      replaced: Seq[TargetFile] = Seq(large, deleted),
      changes: Changes = planned): String = {
    val receipt = Receipt(read, newRows)
    new CommitCheck(Vector(large, large, deleted), planned, _.rows)
      .fault(Seq((receipt, receipt.kept + newRows - unwritten)), replaced, changes)
      .getOrElse("none")
  }

  test("tasks that add up may commit, also after an attempt that sent the same again") {
    assertEquals(fault(), "none")
    assertEquals(fault(changes = planned.and(Changes(Map(0 -> Sent(10, 3, 77)), Map.empty, 0))), "none")
  }

  test("each way to lose or double a row is a fault") {
    val otherAttempt = planned.and(Changes(Map(0 -> Sent(10, 3, 99)), Map.empty, 0))
    val faults = Seq(
      fault(changes = otherAttempt) -> "other rows each time",
      fault(changes = otherAttempt.and(planned)) -> "other rows each time",
      fault(read = pieces.tail) -> "just once",
      fault(read = pieces :+ pieces.head) -> "just once",
      fault(replaced = Seq(large)) -> "other files",
      fault(replaced = Seq(large, deleted, large.copy(location = "third"))) -> "other files",
      fault(read =
        pieces.updated(1, PieceReceipt(1, 29, 10, 10))) -> "large has 100 rows, of which 89 were kept",
      fault(read = pieces.updated(1, PieceReceipt(1, 31, 10, 10))) -> "91 were kept",
      fault(read = pieces.updated(1, PieceReceipt(1, 30, 9, 9))) -> "9 removed",
      fault(read = pieces.updated(2, PieceReceipt(2, 42, 2, 2))) -> "deleted has 50 rows",
      fault(read = pieces.updated(2, PieceReceipt(2, 46, 1, 1))) -> "12 removals, and its tasks applied 11",
      fault(newRows = 4) -> "3 new rows, and its tasks applied 4",
      fault(unwritten = 1) -> "read 138 rows and wrote 137"
    )
    for ((found, expected) <- faults) assert(found.contains(expected), s"$found lacks $expected")
  }
}
