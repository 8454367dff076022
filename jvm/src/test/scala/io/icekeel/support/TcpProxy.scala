package io.icekeel.support

import java.net.{InetAddress, ServerSocket, Socket}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger, AtomicReference}

import scala.util.{Try, Using}

/** Stands before a server on loopback, to pause it, lose a reply or count requests that hold `counted`. */
final class TcpProxy(serverPort: () => Int, counted: String) extends AutoCloseable {
  private val listener = new ServerSocket(0, 100, InetAddress.getLoopbackAddress)
  private val doomed = new AtomicReference[String]
  @volatile var isPaused = false
  val requests = new AtomicInteger
  val lostReplies = new AtomicInteger

  def port: Int = listener.getLocalPort

  /** The request that takes `requests` to this count, and all that follows, never reaches the server. */
  @volatile var holdFrom: Int = Int.MaxValue

  @volatile var holdsAfterLoss: Boolean = false

  /** The server gets the next request that holds `text`, and the connection is cut instead of the reply. */
  def loseReplyTo(text: String): Unit = doomed.set(text)

  private def inBackground(body: => Any): Unit = {
    val thread = new Thread(() => Try(body): Unit)
    thread.setDaemon(true)
    thread.start()
  }

  private def pump(from: Socket, to: Socket)(passes: String => Boolean): Unit = Using.resources(from, to) {
    (_, _) =>
      to.setTcpNoDelay(true)
      val buffer = new Array[Byte](1 << 16)
      Iterator
        .continually(from.getInputStream.read(buffer))
        .takeWhile { length =>
          while (isPaused) Thread.sleep(20)
          length > 0 && passes(new String(buffer, 0, length, ISO_8859_1))
        }
        .foreach(to.getOutputStream.write(buffer, 0, _))
  }

  private def serve(client: Socket): Unit = Using.resource(client) { _ =>
    val (server, isCut) = (new Socket(InetAddress.getLoopbackAddress, serverPort()), new AtomicBoolean)
    inBackground(pump(server, client) { _ =>
      if (isCut.get && lostReplies.incrementAndGet() > 0 && holdsAfterLoss) holdFrom = 0
      !isCut.get
    })
    pump(client, server) { request =>
      requests.addAndGet(request.split(counted, -1).length - 1)
      while (requests.get >= holdFrom && !listener.isClosed) Thread.sleep(5)
      val text = doomed.get
      if (text != null && request.contains(text) && doomed.compareAndSet(text, null)) isCut.set(true)
      !listener.isClosed
    }
  }

  inBackground(Iterator.continually(listener.accept()).foreach(client => inBackground(serve(client))))

  override def close(): Unit = {
    isPaused = false
    listener.close()
  }
}
