package io.icekeel.dev.bench

/** A bar for each case's ratio, with a line at Java's speed. */
private object Chart {
  private val Left: Int = 130
  private val Width: Int = 520
  private val Top: Int = 36
  private val RowHeight: Int = 22

  def draw(bars: Seq[(String, Double)]): String = {
    val scale = Width / bars.map(_._2).max.max(1)
    def x(ratio: Double): Long = Left + (ratio * scale).round
    val rows = bars.zipWithIndex.map { case ((name, ratio), row) =>
      val y = Top + row * RowHeight
      s"""<text x="${Left - 8}" y="${y + 13}" text-anchor="end">$name</text>""" +
        s"""<rect x="$Left" y="$y" width="${x(ratio) - Left}" height="17" fill="#3b82c4"/>""" +
        s"""<rect x="${x(1) - 1}" y="${y - 1}" width="2" height="19"/>""" +
        s"""<text x="${x(ratio.max(1)) + 6}" y="${y + 13}">${(ratio * 10).round / 10.0}&#215;</text>"""
    }
    s"""<svg xmlns="http://www.w3.org/2000/svg" width="${Left + Width + 60}" height="${Top + bars.size * RowHeight + 8}" font-family="sans-serif" font-size="13">
       |<rect width="100%" height="100%" fill="white"/>
       |<text x="$Left" y="20">Speed against iceberg-java on HDFS. The black mark is Java's speed.</text>
       |${rows.mkString("\n")}
       |</svg>
       |""".stripMargin
  }
}
