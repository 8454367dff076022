package io.icekeel.rowlevel

/** `removed` and `removalsMerged` are those of the piece's whole file, as [[Matches]] has them. */
private final case class PieceReceipt(number: Int, kept: Long, removed: Long, removalsMerged: Long)

/** What a task has read to the end. */
private final case class Receipt(pieces: Seq[PieceReceipt], newRows: Long) {
  def kept: Long = pieces.map(_.kept).sum
}
