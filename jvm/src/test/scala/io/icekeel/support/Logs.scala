package io.icekeel.support

import java.io.StringWriter

import org.apache.logging.log4j.LogManager
import org.apache.logging.log4j.core.Logger
import org.apache.logging.log4j.core.appender.WriterAppender

object Logs {

  /** The messages that any thread logs while `body` runs. */
  def during(body: => Any): Seq[String] = {
    val (text, root) = (new StringWriter, LogManager.getRootLogger.asInstanceOf[Logger])
    val appender = WriterAppender.createAppender(null, null, text, "test", false, true)
    appender.start()
    root.addAppender(appender)
    try body
    finally root.removeAppender(appender)
    text.toString.linesIterator.toList
  }
}
