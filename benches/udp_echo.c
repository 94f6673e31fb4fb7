/* The floor for the soft endpoint: two threads that echo 64 bytes over loopback UDP, and wait as it
 * does, in poll. Prints the median round trip in microseconds. */
#include <err.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUND_TRIPS = 20000, SIZE = 64 };

static struct end { int socket; struct sockaddr_in address; } client, server;

static void open_end(struct end *end) {
    socklen_t length = sizeof end->address;
    end->address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    end->socket = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(end->socket, (void *)&end->address, length)) err(1, "cannot bind");
    getsockname(end->socket, (void *)&end->address, &length);
}

static void send_to(const struct end *to, const struct end *from, const char *message) {
    if (sendto(from->socket, message, SIZE, 0, (void *)&to->address, sizeof to->address) < 0) err(1, "cannot send");
}

static void receive(const struct end *end, char *message) {
    if (poll(&(struct pollfd){end->socket, POLLIN, 0}, 1, 10000) < 1) errx(1, "no message came");
    if (recv(end->socket, message, SIZE, 0) < 0) err(1, "cannot receive");
}

static void *echo(void *unused) {
    char message[SIZE];
    for (int n = 0; n < ROUND_TRIPS; n++) {
        receive(&server, message);
        send_to(&client, &server, message);
    }
    return unused;
}

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(void) {
    static double times[ROUND_TRIPS];
    char message[SIZE] = {0};
    pthread_t thread;
    open_end(&client);
    open_end(&server);
    pthread_create(&thread, NULL, echo, NULL);
    for (int n = 0; n < ROUND_TRIPS; n++) {
        double start = now_us();
        send_to(&server, &client, message);
        receive(&client, message);
        times[n] = now_us() - start;
    }
    qsort(times, ROUND_TRIPS, sizeof *times, ascending);
    printf("%f\n", times[ROUND_TRIPS / 2]);
}
