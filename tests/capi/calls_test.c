// Wrong calls, options of other versions, and the caller's floating-point mode; from C, and so
// under the sanitizers too. tests/python/test_c_api.py checks the numbers. Usage: calls_test
// points.onnx

#include <fenv.h>
#include <ingot/c.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int failures;

static void expect(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed. The last error: %s\n", __FILE__, line, ingot_last_error());
  ++failures;
}

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == INGOT_OK)
#define FAILS(call, status, text) EXPECT((call) == (status) && strstr(ingot_last_error(), text))
#define REFUSED(call, text) FAILS(call, INGOT_BAD_CALL, text)

static const char* model_path;
static ingot_model* model;
static ingot_values *points, *classes;

static ingot_values* one_array(const char* name, ingot_array array) {
  ingot_values* values;
  OK(ingot_values_create(&values));
  OK(ingot_add_array(values, name, &array));
  return values;
}

static double loss_now(void) {
  ingot_values* scores;
  double loss = NAN;
  OK(ingot_evaluate(model, points, classes, &scores));
  OK(ingot_get_number(scores, "loss", 0, &loss));
  ingot_values_free(scores);
  return loss;
}

static void null_is_refused(void) {
  ingot_values* made = points;
  ingot_model* loaded = model;
  const char* text;
  double number;
  int64_t count;
  ingot_array array;
  REFUSED(ingot_values_create(NULL), "ingot_values_create: the pointer for its result is null");
  REFUSED(ingot_add_text(NULL, "a", "b"), "`values` is null");
  REFUSED(ingot_add_text(points, "a", NULL), "`text` is null");
  REFUSED(ingot_add_number(points, NULL, 1), "`name` is null");
  REFUSED(ingot_add_array(points, "a", NULL), "`array` is null");
  REFUSED(ingot_add_sound(points, "a", NULL, 1, 8000), "`samples` is null");
  REFUSED(ingot_count(NULL, "", &count), "`values` is null");
  REFUSED(ingot_count(points, "", NULL), "`count` is null");
  REFUSED(ingot_get_name(points, 0, NULL), "`name` is null");
  REFUSED(ingot_get_text(points, NULL, 0, &text), "`name` is null");
  REFUSED(ingot_get_number(NULL, "", 0, &number), "`values` is null");
  REFUSED(ingot_get_array(NULL, "", 0, &array), "`values` is null");
  REFUSED(ingot_get_array(points, "", 0, NULL), "`array` is null");
  REFUSED(ingot_load(NULL, NULL, &loaded), "`path` is null");
  REFUSED(ingot_load(model_path, NULL, NULL), "its result is null");
  REFUSED(ingot_save(NULL, "a"), "`model` is null");
  REFUSED(ingot_save(model, NULL), "`path` is null");
  REFUSED(ingot_describe(NULL, &made), "`model` is null");
  EXPECT(made == NULL && loaded == NULL);
  REFUSED(ingot_predict(model, NULL, &made), "`inputs` is null");
  REFUSED(ingot_evaluate(model, points, NULL, &made), "`targets` is null");
  REFUSED(ingot_train_step(model, points, classes, NULL), "`loss` is null");
  REFUSED(ingot_train(NULL, "run", NULL, &made), "`data` is null");
  REFUSED(ingot_train("data", NULL, NULL, &made), "`folder` is null");
  REFUSED(ingot_predict_file(NULL, "data", &made), "`model` is null");
  REFUSED(ingot_evaluate_file(NULL, "data", &made), "`model` is null");
  REFUSED(ingot_export_onnx(NULL, "a.onnx"), "`model` is null");
  REFUSED(ingot_generate(NULL, "", NULL, &made), "`model` is null");
  ingot_values_free(NULL);
  ingot_model_free(NULL);
}

static void impossible_arrays_are_refused(void) {
  const int64_t two[] = {2}, negative[] = {-1}, huge[] = {INT64_MAX / 2, 0, 4};
  const char* bytes = "\1\2";
  REFUSED(ingot_add_array(points, "a", &(ingot_array){0, 1, two, bytes}), "`dtype` should be");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){11, 1, two, bytes}), "`dtype` should be");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_INT8, -1, two, bytes}), "`rank`");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_INT8, 1, NULL, bytes}), "`shape`");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_INT8, 1, two, NULL}), "`data`");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_INT8, 1, negative, bytes}), "[-1]");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_INT8, 3, huge, bytes}), "no array");
  REFUSED(ingot_add_array(points, "a", &(ingot_array){INGOT_BOOL, 1, two, bytes}), "booleans");
  int64_t count = -1;
  OK(ingot_count(points, "a", &count));
  EXPECT(count == 0);
}

static void what_was_read_stays_in_place(void) {
  ingot_values* values = one_array("empty", (ingot_array){INGOT_INT8, 1, (int64_t[]){0}, NULL});
  const char *text, *name;
  double number;
  OK(ingot_add_text(values, "word", "é"));
  OK(ingot_get_text(values, "word", 0, &text));
  OK(ingot_get_name(values, 1, &name));
  for (char other[] = "A"; other[0] <= 'Z'; ++other[0]) {
    OK(ingot_add_number(values, other, 1));
    OK(ingot_add_text(values, "word", other));
  }
  EXPECT(strcmp(text, "é") == 0 && strcmp(name, "word") == 0);
  REFUSED(ingot_get_number(values, "word", 0, &number), "item 0 of 'word' is not a number");
  REFUSED(ingot_get_text(values, "word", 27, &text), "its count is 27");
  REFUSED(ingot_get_text(values, "word", -1, &text), "no item -1");
  REFUSED(ingot_get_text(values, "other", 0, &text), "no list named 'other' among [empty, word");
  OK(ingot_get_name(values, 28, &name));
  EXPECT(name == NULL);
  ingot_values_free(values);
}

static ingot_status load_with(const void* options) {
  ingot_model* loaded;
  const ingot_status status = ingot_load(model_path, options, &loaded);
  ingot_model_free(loaded);
  return status;
}

static void options_may_be_older_or_newer(void) {
  const int64_t older = sizeof older;
  struct {
    ingot_load_options known;
    int64_t added;
  } newer = {.known.size = sizeof newer};
  OK(load_with(&older));
  OK(load_with(&newer));
  newer.added = 1;
  REFUSED(load_with(&newer), "version 3 of the C API lacks");
  const int64_t size = sizeof(ingot_load_options);
  REFUSED(load_with(&(ingot_load_options){.threads = 1}), "`size` should be their sizeof");
  REFUSED(load_with(&(ingot_load_options){size, .threads = -1}), "`threads` should be");
  REFUSED(load_with(&(ingot_load_options){size, .lr = NAN}), "`lr` should be");
  REFUSED(load_with(&(ingot_load_options){size, .loss = "hinge"}), "one of cross_entropy");
  REFUSED(load_with(&(ingot_load_options){size, .beam = 4}), "`beam` is for a run");
  REFUSED(load_with(&(ingot_load_options){size, .freeze = "haed"}), "no layer or parameter 'haed'");
  FAILS(load_with(&(ingot_load_options){size, .device = "abacus"}), INGOT_BAD_INPUT, "abacus");
}

static void a_failed_step_changes_nothing(void) {
  ingot_values* beyond =
      one_array("", (ingot_array){INGOT_INT64, 1, (int64_t[]){2}, (int64_t[]){0, 2}});
  const double before = loss_now();
  double loss;
  ingot_values* made;
  FAILS(ingot_train_step(model, points, beyond, &loss), INGOT_BAD_INPUT,
        "from 0 to 1, but number 1 is 2");
  FAILS(ingot_train_step(model, classes, classes, &loss), INGOT_BAD_INPUT,
        "the input 'points' should be float32[batch, 2], but is int64[2]");
  OK(ingot_add_number(beyond, "", 1));
  REFUSED(ingot_train_step(model, points, beyond, &loss), "should be one array");
  OK(ingot_add_number(beyond, "more", 1));
  REFUSED(ingot_train_step(model, points, beyond, &loss), "under one name, got 2");
  REFUSED(ingot_generate(model, "", NULL, &made), "not for an ONNX model");
  FAILS(ingot_save(model, "no/such.onnx"), INGOT_FAILED, "cannot be written");
  EXPECT(loss_now() == before);
  ingot_values_free(beyond);
}

static void* fail_and_step(void* clean) {
  double loss;
  *(int*)clean = *ingot_last_error() == '\0' && ingot_save(NULL, "") == INGOT_BAD_CALL;
  for (int step = 0; step < 5; ++step)
    *(int*)clean &= ingot_train_step(model, points, classes, &loss) == INGOT_OK;
  return NULL;
}

static void threads_share_a_model_but_not_their_errors(void) {
  const double before = loss_now();
  ingot_model* loaded;
  FAILS(ingot_load("missing.onnx", NULL, &loaded), INGOT_BAD_INPUT, "No such file");
  pthread_t threads[2];
  int clean[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, fail_and_step, &clean[i]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  EXPECT(clean[0] && clean[1] && loss_now() < before);
  EXPECT(strstr(ingot_last_error(), "missing.onnx") != NULL);
}

static void the_floating_point_mode_is_the_callers(void) {
  const double expected = loss_now();
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  const double loss = loss_now();
  EXPECT(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == 0 && loss == expected);
  fesetround(FE_TONEAREST);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  model_path = argv[1];
  OK(ingot_load(model_path, NULL, &model));
  points =
      one_array("", (ingot_array){INGOT_FLOAT32, 2, (int64_t[]){2, 2}, (float[]){0, 0.1F, 1, 1}});
  classes = one_array("", (ingot_array){INGOT_INT64, 1, (int64_t[]){2}, (int64_t[]){1, 0}});

  null_is_refused();
  impossible_arrays_are_refused();
  what_was_read_stays_in_place();
  options_may_be_older_or_newer();
  a_failed_step_changes_nothing();
  threads_share_a_model_but_not_their_errors();
  the_floating_point_mode_is_the_callers();

  ingot_values_free(points);
  ingot_values_free(classes);
  ingot_model_free(model);
  return failures > 0;
}
