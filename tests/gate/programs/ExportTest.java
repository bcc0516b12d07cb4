import java.nio.ByteBuffer;
import java.util.zip.Deflater;
import memstat.junit.NativeMemoryLimit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

/** Each test's name says how it should end. */
public final class ExportTest {
  private static Deflater cached;

  private static Deflater open() { return new Deflater(); }

  @Test
  @NativeMemoryLimit("Zlib=0")
  void failsForLeak() {
    open().finish();
  }

  @Test
  @NativeMemoryLimit("Zlib=0")
  void passesOnceFixed() {
    open().end();
    if (cached == null) cached = open();
  }

  @Test
  @NativeMemoryLimit(value = {"Other=1MB", "Internal=1MB"}, afterCollection = true)
  void passesAfterCollection() {
    ByteBuffer.allocateDirect(256 << 10).put((byte) 1);
  }

  @Test
  @NativeMemoryLimit("Zlb=0")
  void failsForSlip() {}

  @Nested
  @NativeMemoryLimit("Zlib=0")
  final class WithFixture {
    private Deflater first;
    private Deflater second;

    @BeforeEach
    void setUp() {
      first = open();
    }

    @RepeatedTest(1)
    void passesWithTearDown() {
      first.end();
      second = open();
    }

    @AfterEach
    void tearDown() {
      second.end();
    }
  }
}
