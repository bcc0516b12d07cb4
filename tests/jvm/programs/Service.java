import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import javax.xml.parsers.DocumentBuilderFactory;
import sun.misc.Unsafe;

/**
 * Serves gzipped XML over loopback HTTP to four clients of its own, which parse it. LEAK in its environment
 * adds a fault: deflater, buffers, blocks or unclosed.
 */
public final class Service {
  private static final int REQUESTS = 100;
  private static final String LEAK = String.valueOf(System.getenv("LEAK"));
  private static final List<Object> leaked = new ArrayList<>();

  private static void leak() throws ReflectiveOperationException {
    if (LEAK.equals("deflater")) leaked.add(new Deflater());
    for (int count = 0; LEAK.equals("buffers") && count < 4; count++) {
      leaked.add(ByteBuffer.allocateDirect(64 << 10));
    }
    if (!LEAK.equals("blocks")) return;
    Field field = Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    for (int count = 0; count < 10000; count++) {
      ((Unsafe) field.get(null)).allocateMemory(16);
    }
  }

  private static void serve(HttpExchange exchange) throws IOException {
    StringBuilder xml = new StringBuilder("<items>");
    for (int item = 0; item < 200; item++) {
      xml.append("<item id='").append(item).append("'>").append(Math.random()).append("</item>");
    }
    exchange.sendResponseHeaders(200, 0);
    GZIPOutputStream body = new GZIPOutputStream(exchange.getResponseBody());
    body.write(xml.append("</items>").toString().getBytes(StandardCharsets.UTF_8));
    body.finish();
    // Only closing the stream ends its Deflater before the collector does.
    if (!LEAK.equals("unclosed")) body.close();
    exchange.close();
  }

  private static int fetch(URL url) throws Exception {
    try (InputStream body = new GZIPInputStream(url.openConnection(Proxy.NO_PROXY).getInputStream())) {
      return DocumentBuilderFactory.newInstance()
          .newDocumentBuilder()
          .parse(body)
          .getElementsByTagName("item")
          .getLength();
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    ExecutorService workers = Executors.newFixedThreadPool(4);
    ExecutorService clients = Executors.newFixedThreadPool(4);
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.createContext("/", Service::serve);
    server.setExecutor(workers);
    server.start();

    URL url = new URL("http://127.0.0.1:" + server.getAddress().getPort() + "/");
    List<Future<Integer>> replies = new ArrayList<>();
    for (int request = 0; request < REQUESTS; request++) {
      replies.add(clients.submit(() -> fetch(url)));
    }
    leak();
    int items = 0;
    for (Future<Integer> reply : replies) {
      items += reply.get();
    }
    workers.shutdown();
    workers.awaitTermination(1, TimeUnit.MINUTES);
    // So that what was left to the collector is gone, as it would be at some later time.
    System.gc();
    Thread.sleep(100);
    System.exit(items == REQUESTS * 200 ? 0 : 1);
  }
}
