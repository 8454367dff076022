package io.icekeel.report

import scala.xml.{Node, NodeSeq}

import io.icekeel.spark.SparkInternals.{bytesText, millisText}

/** The report in Spark's UI. XML literals escape what is put into them, so names and reasons stay text. */
object ReportPage {

  /** Spark's tables sort by `order`, where a cell has one. */
  private final case class Cell(text: String, order: Option[Long] = None)

  def of(summary: Summary): Seq[Node] = {
    import summary._
    val work = Seq(
      "Native" -> native,
      "Would have been native" -> wouldBeNative,
      "Fell back" -> fellBack,
      "Metadata tables, which need no change" -> metadataTables)
    val routes = Seq("Direct", "Bridge", "Java").flatMap(route => Seq(s"$route bytes", s"$route task time"))
    section("Changes that would move the most bytes to native", "Bytes", "Tables", "Cause", "Action")(
      advice.map(change =>
        Seq(
          bytes(change.bytes),
          Cell(ReportText.named(change.tables)),
          Cell(change.cause),
          Cell(change.action)))) ++
      section("Tables", "Table" +: routes :+ "Tasks verified" :+ "Differences" :+ "Uses of the net": _*)(
        tables.map(tableRow)) ++
      section("Scans and writes", "Outcome", "Scans", "Writes")(work.map { case (label, counts) =>
        Cell(label) +: cells(counts)
      }) ++
      section("Fallbacks", "Rule", "Table", "Scans", "Writes")(fallbacks.map(lineRow)) ++
      section("Finished by iceberg-java", "Cause", "Table", "Splits", "Writers")(net.map(lineRow)) ++
      <p>{s"Copy-on-write statements: $rewritten rewritten, $keptFromRewrite kept on Spark's plan."}</p>
  }

  private def tableRow(table: Summary.Table): Seq[Cell] = {
    val routes = table.usage.byRoute.flatMap { case (_, traffic) =>
      Seq(bytes(traffic.bytes), Cell(millisText(traffic.millis), Some(traffic.millis)))
    }
    (Cell(table.name) +: routes) ++ Seq(table.usage.tasksVerified, table.usage.differences, table.netUses)
      .map(number)
  }

  private def lineRow(line: Summary.Line): Seq[Cell] =
    Seq(Cell(line.cause), Cell(line.table)) ++ cells(line.counts)

  private def cells(counts: Counts): Seq[Cell] = Seq(counts.scans, counts.writes).map(number)

  private def number(count: Long): Cell = Cell(count.toString, Some(count))

  private def bytes(count: Long): Cell = Cell(bytesText(count), Some(count))

  private def section(title: String, headings: String*)(rows: Seq[Seq[Cell]]): Seq[Node] = {
    def cell(cell: Cell): Node = <td sorttable_customkey={cell.order.map(_.toString).orNull}>{cell.text}</td>
    def row(cells: Seq[Cell]): Node = <tr>{cells.map(cell)}</tr>
    val head = <thead><tr>{headings.map(heading => <th>{heading}</th>)}</tr></thead>
    val style = "table table-bordered table-sm table-striped sortable"
    if (rows.isEmpty) NodeSeq.Empty
    else Seq(<h4>{title}</h4>, <table class={style}>{head}<tbody>{rows.map(row)}</tbody></table>)
  }
}
