package io.icekeel.spark

import java.lang.invoke.{MethodHandles, MethodType}
import java.lang.reflect.Modifier

import scala.collection.mutable
import scala.util.Using

import org.apache.xbean.asm9.{ClassReader, ClassVisitor, MethodVisitor, Opcodes}

/**
 * Finds ahead of time what the JVM would find only in the middle of a task: that our classes use a member
 * which this build of Spark or Iceberg lacks.
 */
object Linkage {
  private final case class Use(opcode: Int, owner: String, name: String, descriptor: String)

  /** Follows the classes of the package `ours` from `root`, and looks up what they use of `theirs`. */
  def firstMissing(root: Class[_], ours: String, theirs: String): Option[String] = {
    val (reached, unread) = (mutable.Set(root.getName), mutable.Queue(root.getName))
    val foreign = mutable.LinkedHashSet.empty[Use]
    while (unread.nonEmpty)
      for (use <- usesOf(unread.dequeue())) {
        if (use.owner.startsWith(theirs)) foreign += use
        else if (use.owner.startsWith(ours) && reached.add(use.owner)) unread += use.owner
      }
    val loader = root.getClassLoader
    val missing = foreign.iterator.flatMap(use =>
      lacking(s"${use.owner}.${use.name}")(lookUp(use, loader))) ++
      reached.iterator.flatMap(name => lacking(s"what $name extends")(checkComplete(loader.loadClass(name))))
    missing.find(_ => true)
  }

  private def lacking(what: String)(find: => Any): Iterator[String] =
    try { find; Iterator.empty }
    catch {
      // A subclass may use a protected member.
      case _: IllegalAccessException => Iterator.empty
      case _: ReflectiveOperationException | _: LinkageError | _: TypeNotPresentException =>
        Iterator.single(what)
    }

  private def lookUp(use: Use, loader: ClassLoader): Any = {
    val finder = MethodHandles.publicLookup
    val owner: Class[_] = loader.loadClass(use.owner)
    def signature(descriptor: String): MethodType = MethodType.fromMethodDescriptorString(descriptor, loader)
    def kind: Class[_] = signature("()" + use.descriptor).returnType
    use.opcode match {
      // A handle on a static field would initialise its class.
      case Opcodes.GETSTATIC | Opcodes.PUTSTATIC => owner.getField(use.name)
      case Opcodes.GETFIELD | Opcodes.PUTFIELD => finder.findGetter(owner, use.name, kind)
      case Opcodes.INVOKESTATIC => finder.findStatic(owner, use.name, signature(use.descriptor))
      case _ if use.name == "<init>" => finder.findConstructor(owner, signature(use.descriptor))
      case _ => finder.findVirtual(owner, use.name, signature(use.descriptor))
    }
  }

  /** A build can add an abstract method to an interface that we implement. */
  private def checkComplete(ours: Class[_]): Unit =
    if (!Modifier.isAbstract(ours.getModifiers))
      for (method <- ours.getMethods if Modifier.isAbstract(method.getModifiers))
        throw new AbstractMethodError(method.toString)

  private def usesOf(name: String): Iterable[Use] = {
    val uses = mutable.Set.empty[Use]
    def note(opcode: Int, owner: String, member: String, descriptor: String): Unit =
      uses += Use(opcode, owner.replace('/', '.'), member, descriptor)
    val instructions = new MethodVisitor(Opcodes.ASM9) {
      override def visitFieldInsn(opcode: Int, owner: String, member: String, descriptor: String): Unit =
        note(opcode, owner, member, descriptor)

      override def visitMethodInsn(
          opcode: Int,
          owner: String,
          member: String,
          descriptor: String,
          isInterface: Boolean): Unit = note(opcode, owner, member, descriptor)
    }
    val methods = new ClassVisitor(Opcodes.ASM9) {
      override def visitMethod(
          access: Int,
          member: String,
          descriptor: String,
          signature: String,
          exceptions: Array[String]): MethodVisitor = instructions
    }
    Using.resource(getClass.getResourceAsStream(s"/${name.replace('.', '/')}.class"))(
      new ClassReader(_).accept(methods, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES))
    uses
  }
}
