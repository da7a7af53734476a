// Two threads do most of their work inside one monitor.
public class Monitors {
  static double best;

  static double search(int steps) {
    double x = 1;
    for (int i = 0; i < steps; i++) x = Math.sqrt(x + i);
    return x;
  }

  static synchronized void record() {
    best += search(20_000);
  }

  public static void main(String[] arguments) throws InterruptedException {
    Runnable work = () -> {
      for (int i = 0; i < 6000; i++) {
        best += search(2000);
        record();
      }
    };
    Thread[] threads = {new Thread(work), new Thread(work)};
    for (Thread thread : threads) thread.start();
    for (Thread thread : threads) thread.join();
  }
}
