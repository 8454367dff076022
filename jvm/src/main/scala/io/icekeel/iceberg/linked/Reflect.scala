package io.icekeel.iceberg.linked

import java.lang.reflect.{AccessibleObject, Field, InvocationTargetException, Method, Modifier}

import scala.collection.concurrent.TrieMap

import org.objenesis.ObjenesisHelper

/** Reaches the members that Iceberg's Spark classes keep to themselves. */
private object Reflect {

  /** Each task asks for the same members, and a search copies every member of a class. */
  private val fields: TrieMap[(Class[_], String), Option[Field]] = TrieMap.empty
  private val methods: TrieMap[(Class[_], String, Int), Option[Method]] = TrieMap.empty

  def sourceClass(name: String): Class[_] = Class.forName("org.apache.iceberg.spark.source." + name)

  /** `names` are those that the field has in one release or another. */
  def field[T](target: AnyRef, names: String*): T =
    required(target, names.head, names.flatMap(optionalField[T](target, _)).headOption)

  /** For a field that not every release has. */
  def optionalField[T](target: AnyRef, name: String): Option[T] =
    fieldOf(target, name).map(_.get(target).asInstanceOf[T])

  def setIfPresent(target: AnyRef, name: String, value: AnyRef): Unit =
    fieldOf(target, name).foreach(_.set(target, value))

  /** `className` follows Iceberg's package. */
  def constant(className: String, name: String): AnyRef =
    accessible(Class.forName("org.apache.iceberg." + className).getDeclaredField(name)).get(null)

  def call[T](target: AnyRef, name: String, arguments: AnyRef*): T =
    required(target, name, optionalCall(target, name, arguments: _*))

  def optionalCall[T](target: AnyRef, name: String, arguments: AnyRef*): Option[T] =
    methodOf(target, name, arguments.size).map { method =>
      try method.invoke(target, arguments: _*).asInstanceOf[T]
      catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
    }

  def construct[T](className: String, arguments: AnyRef*): T = optionalConstruct[T](className, arguments: _*)
    .getOrElse(throw new NoSuchMethodException(s"$className.<init>"))

  def optionalConstruct[T](className: String, arguments: AnyRef*): Option[T] =
    sourceClass(className).getDeclaredConstructors
      .find(_.getParameterTypes.toSeq.corresponds(arguments)(_.isInstance(_)))
      .map(accessible(_).newInstance(arguments: _*).asInstanceOf[T])

  /** A shallow copy that no constructor has seen. `changes` may name fields that it lacks. */
  def twin[T <: AnyRef](target: T, changes: Map[String, AnyRef]): T = {
    val twin = ObjenesisHelper.newInstance(target.getClass).asInstanceOf[T]
    for (field <- lineageOf(target.getClass).flatMap(_.getDeclaredFields)
      if !Modifier.isStatic(field.getModifiers))
      accessible(field).set(twin, changes.getOrElse(field.getName, field.get(target)))
    twin
  }

  def accessible[M <: AccessibleObject](member: M): M = {
    member.setAccessible(true)
    member
  }

  private def required[T](target: AnyRef, name: String, found: Option[T]): T =
    found.getOrElse(throw new NoSuchElementException(s"${target.getClass.getName} has no $name"))

  private def fieldOf(target: AnyRef, name: String): Option[Field] =
    fields.getOrElseUpdate(
      (target.getClass, name),
      member(target)(_.getDeclaredFields.find(_.getName == name)))

  private def methodOf(target: AnyRef, name: String, parameters: Int): Option[Method] =
    methods.getOrElseUpdate(
      (target.getClass, name, parameters),
      member(target)(_.getDeclaredMethods.find(m => m.getName == name && m.getParameterCount == parameters)))

  private def member[M <: AccessibleObject](target: AnyRef)(find: Class[_] => Option[M]): Option[M] =
    lineageOf(target.getClass).map(find).collectFirst { case Some(found) => accessible(found) }

  def lineageOf(owner: Class[_]): Iterator[Class[_]] =
    Iterator.iterate[Class[_]](owner)(_.getSuperclass).takeWhile(_ != null)
}
