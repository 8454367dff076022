package io.icekeel.dev.bench

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Path, Paths}
import java.util.regex.Matcher

/** Puts a run's cases into `docs/performance.md`, between the marks of each set, and draws its charts. */
private object Page {
  private val Docs: Path = Paths.get("docs")

  def geometricMean(ratios: Seq[Double]): Double = math.exp(ratios.map(math.log).sum / ratios.size)

  private def row(work: Case, run: (Result, Result)): String = {
    val (java, ours) = run
    val size = if (java.bytes == 0) "" else f"${ours.bytes.toDouble / java.bytes}%.3f"
    val ratio = java.seconds / ours.seconds
    f"| ${work.name} | ${ours.times.size} | ${java.seconds}%.2f | ${ours.seconds}%.2f | $ratio%.2f | ${ours.peakBytes >> 20} | $size |"
  }

  /** `runs` has Java's result and Icekeel's. The other cases keep their figures. */
  def write(sets: Seq[(String, Seq[Case])], runs: Map[Case, (Result, Result)]): Unit =
    for ((set, cases) <- sets) {
      val page = Docs.resolve("performance.md")
      val text = new String(Files.readAllBytes(page), UTF_8)
      val rows = cases.flatMap(work =>
        runs.get(work).map(row(work, _)).orElse(s"(?m)^\\| ${work.name} \\| \\d+ \\|.*".r.findFirstIn(text)))
      val ratios = rows.map(_.split('|').map(_.trim)).map(cells => (cells(1), cells(5).toDouble))
      val (start, end) =
        (s"<!-- `make bench` writes the figures of $set from here. -->", s"<!-- End of $set. -->")
      val lines = Seq(
        start,
        f"The geometric mean of the ratios is ${geometricMean(ratios.map(_._2))}%.2f.\n",
        s"![The ratio of each case](performance-$set.svg)\n",
        "| Case | Runs | Java, s | Icekeel, s | Ratio | Peak native MiB | Size against Java |",
        "|---|--:|--:|--:|--:|--:|--:|"
      ) ++ rows :+ end
      require(text.contains(start) && text.contains(end), s"$page has lost the marks of $set")
      write(
        page,
        text.replaceFirst(s"(?s)\\Q$start\\E.*\\Q$end\\E", Matcher.quoteReplacement(lines.mkString("\n"))))
      write(Docs.resolve(s"performance-$set.svg"), Chart.draw(ratios))
    }

  private def write(file: Path, text: String): Unit = Files.write(file, text.getBytes(UTF_8)): Unit
}
