import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** A class loader for one class, which can be unloaded with it. */
final class Loader extends ClassLoader {
  static byte[] classFile(String name) throws IOException, URISyntaxException {
    return Files.readAllBytes(Paths.get(Loader.class.getResource(name + ".class").toURI()));
  }

  Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
}
