import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.ToolProvider;

/** Work for the JIT compilers: runs javac over a folder some number of times, and pauses. */
public final class Javac {
  public static void main(String[] arguments) {
    List<String> options = new ArrayList<>(Arrays.asList("-d", ".", "-nowarn", "-XDignore.symbol.file"));
    for (File file : new File(arguments[0]).listFiles((folder, name) -> name.endsWith(".java"))) {
      options.add(file.getPath());
    }
    for (int round = Integer.parseInt(arguments[1]); round > 0; round--) {
      int status = ToolProvider.getSystemJavaCompiler().run(null, null, null, options.toArray(new String[0]));
      if (status != 0) System.exit(status);
    }
    Steps.pause("compiled");
  }
}
