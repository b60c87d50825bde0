// Trains on a table, predicts, corrects the model with a few steps, and saves it: all from C99.
// It writes fruit.csv, run/ and tuned/ into the current folder.

#include <ingot/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(ingot_status status) {
  if (status == INGOT_OK) return;
  fprintf(stderr, "%s\n", ingot_last_error());
  exit(1);
}

static void write_table(const char* path) {
  FILE* file = fopen(path, "w");
  if (file == NULL) {
    perror(path);
    exit(1);
  }
  fputs("grams,colour,fruit\n", file);
  for (int i = 0; i < 40; ++i) {
    fprintf(file, "%d,%s,apple\n", 140 + i, i % 2 ? "red" : "green");
    fprintf(file, "%d,red,cherry\n", 5 + i % 7);
  }
  fclose(file);
}

static void train(const char* data, const char* folder) {
  ingot_train_options options = {.size = sizeof options, .target = "fruit", .steps = 60};
  ingot_values* scores;
  double accuracy;
  check(ingot_train(data, folder, &options, &scores));
  check(ingot_get_number(scores, "validation.accuracy", 0, &accuracy));
  printf("accuracy on held-out rows: %.2f\n", accuracy);
  ingot_values_free(scores);
}

static void add_row(ingot_values* rows, double grams, const char* colour) {
  check(ingot_add_number(rows, "grams", grams));
  check(ingot_add_text(rows, "colour", colour));
}

/// Prints what the model makes of the first row, and tells whether that is `fruit`.
static int takes_for(const ingot_model* model, const ingot_values* rows, const char* fruit) {
  ingot_values* answers;
  const char* answer;
  double confidence;
  check(ingot_predict(model, rows, &answers));
  check(ingot_get_text(answers, "prediction", 0, &answer));
  check(ingot_get_number(answers, "confidence", 0, &confidence));
  printf("%s (%.2f)\n", answer, confidence);
  const int same = strcmp(answer, fruit) == 0;
  ingot_values_free(answers);
  return same;
}

int main(void) {
  write_table("fruit.csv");
  train("fruit.csv", "run");

  ingot_load_options options = {.size = sizeof options, .lr = 0.01};
  ingot_model* model;
  check(ingot_load("run", &options, &model));

  // A crab apple, which is like nothing in the table; and a cherry, lest that be forgotten.
  ingot_values *rows, *fruits;
  check(ingot_values_create(&rows));
  check(ingot_values_create(&fruits));
  add_row(rows, 40, "red");
  check(ingot_add_text(fruits, "fruit", "apple"));
  add_row(rows, 8, "red");
  check(ingot_add_text(fruits, "fruit", "cherry"));
  const int was_wrong = takes_for(model, rows, "cherry");

  double loss;
  for (int step = 0; step < 40; ++step) check(ingot_train_step(model, rows, fruits, &loss));
  check(ingot_save(model, "tuned"));
  ingot_model_free(model);

  check(ingot_load("tuned", NULL, &model));
  const int is_right = takes_for(model, rows, "apple");
  ingot_model_free(model);
  ingot_values_free(rows);
  ingot_values_free(fruits);
  return was_wrong && is_right ? 0 : 1;
}
