package io.icekeel.memory

import io.icekeel.exchange.RandomLayoutsSuite
import io.icekeel.functions.RandomQueriesSuite
import io.icekeel.read.DifferentialSuite
import io.icekeel.support.TightMemory
import io.icekeel.write.RandomWritesSuite

class TightReadsSuite extends DifferentialSuite with TightMemory

class TightWritesSuite extends RandomWritesSuite with TightMemory

class TightLayoutsSuite extends RandomLayoutsSuite with TightMemory

class TightQueriesSuite extends RandomQueriesSuite with TightMemory
