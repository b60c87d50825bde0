{ Ingot's C API for Free Pascal, in Delphi's dialect. ingot/c.h says what each function does.
  The library masks floating-point exceptions during a call, so a program need not. }
unit Ingot;

{$IFDEF FPC}
  {$MODE DELPHI}
  {$PACKRECORDS C}
  {$LINKLIB c}
{$ENDIF}

interface

uses
  SysUtils;

const
  IngotLibrary = 'libingot_c.so';

  INGOT_C_VERSION = 3;

  INGOT_OK = 0;
  INGOT_BAD_CALL = 1;
  INGOT_BAD_INPUT = 2;
  INGOT_FAILED = 3;
  INGOT_STOPPED = 4;

  INGOT_BOOL = 1;
  INGOT_UINT8 = 2;
  INGOT_INT8 = 3;
  INGOT_INT16 = 4;
  INGOT_INT32 = 5;
  INGOT_INT64 = 6;
  INGOT_FLOAT16 = 7;
  INGOT_BFLOAT16 = 8;
  INGOT_FLOAT32 = 9;
  INGOT_FLOAT64 = 10;

type
  TIngotStatus = Int32;
  TIngotDType = Int32;

  { Handles. }
  PIngotValues = ^TIngotValues;
  TIngotValues = record end;
  PIngotModel = ^TIngotModel;
  TIngotModel = record end;

  PIngotArray = ^TIngotArray;
  TIngotArray = record
    DType: TIngotDType;
    Rank: Int32;
    Shape: PInt64;
    Data: Pointer;
  end;

  { Options start as Default(T), with Size := SizeOf(T). }
  PIngotLoadOptions = ^TIngotLoadOptions;
  TIngotLoadOptions = record
    Size: Int64;
    Device: PAnsiChar;
    Threads: Int64;
    LR: Double;
    Beam: Int64;
    Loss: PAnsiChar;
    Freeze: PAnsiChar;
  end;

  { It must not let an exception out. }
  TIngotProgress = function(User: Pointer; Step: Int64; Steps: Int64; Loss: Double): Int32; cdecl;

  PIngotTrainOptions = ^TIngotTrainOptions;
  TIngotTrainOptions = record
    Size: Int64;
    Test: PAnsiChar;
    Target: PAnsiChar;
    Task: PAnsiChar;
    Model: PAnsiChar;
    Init: PAnsiChar;
    Freeze: PAnsiChar;
    Format: PAnsiChar;
    Encoding: PAnsiChar;
    Input: PAnsiChar;
    Ignore: PAnsiChar;
    Number: PAnsiChar;
    Category: PAnsiChar;
    Date: PAnsiChar;
    Text: PAnsiChar;
    Decimal: PAnsiChar;
    DateOrder: PAnsiChar;
    Device: PAnsiChar;
    Threads: Int64;
    Epochs: Int64;
    Steps: Int64;
    Batch: Int64;
    LR: Double;
    Seed: Int64;
    Resume: Int64;
    Progress: TIngotProgress;
    User: Pointer;
    Spellings: PAnsiChar;
    Settings: PIngotValues;
  end;

  PIngotGenerateOptions = ^TIngotGenerateOptions;
  TIngotGenerateOptions = record
    Size: Int64;
    Length: Int64;
    Temperature: Double;
    TopK: Int64;
    Seed: Int64;
  end;

  EIngotError = class(Exception)
  public
    Status: TIngotStatus;
  end;

function ingot_api_version: Int32; cdecl; external IngotLibrary;
function ingot_last_error: PAnsiChar; cdecl; external IngotLibrary;

function ingot_values_create(out Values: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
procedure ingot_values_free(Values: PIngotValues); cdecl; external IngotLibrary;

function ingot_add_text(Values: PIngotValues; Name: PAnsiChar; Text: PAnsiChar): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_add_number(Values: PIngotValues; Name: PAnsiChar; Number: Double): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_add_array(Values: PIngotValues; Name: PAnsiChar; &Array: PIngotArray): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_add_sound(Values: PIngotValues; Name: PAnsiChar; Samples: PSingle; Count: Int64;
  Rate: Int64): TIngotStatus; cdecl; external IngotLibrary;

function ingot_count(Values: PIngotValues; Name: PAnsiChar; out Count: Int64): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_get_name(Values: PIngotValues; Index: Int64; out Name: PAnsiChar): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_get_text(Values: PIngotValues; Name: PAnsiChar; Index: Int64;
  out Text: PAnsiChar): TIngotStatus; cdecl; external IngotLibrary;
function ingot_get_number(Values: PIngotValues; Name: PAnsiChar; Index: Int64;
  out Number: Double): TIngotStatus; cdecl; external IngotLibrary;
function ingot_get_array(Values: PIngotValues; Name: PAnsiChar; Index: Int64;
  out &Array: TIngotArray): TIngotStatus; cdecl; external IngotLibrary;

function ingot_load(Path: PAnsiChar; Options: PIngotLoadOptions;
  out Model: PIngotModel): TIngotStatus; cdecl; external IngotLibrary;
function ingot_save(Model: PIngotModel; Path: PAnsiChar): TIngotStatus;
  cdecl; external IngotLibrary;
procedure ingot_model_free(Model: PIngotModel); cdecl; external IngotLibrary;

function ingot_describe(Model: PIngotModel; out Facts: PIngotValues): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_predict(Model: PIngotModel; Inputs: PIngotValues;
  out Outputs: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
function ingot_evaluate(Model: PIngotModel; Inputs: PIngotValues; Targets: PIngotValues;
  out Scores: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
function ingot_train_step(Model: PIngotModel; Inputs: PIngotValues; Targets: PIngotValues;
  out Loss: Double): TIngotStatus; cdecl; external IngotLibrary;

function ingot_train(Data: PAnsiChar; Folder: PAnsiChar; Options: PIngotTrainOptions;
  out Scores: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
function ingot_predict_file(Model: PIngotModel; Data: PAnsiChar;
  out Outputs: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
function ingot_evaluate_file(Model: PIngotModel; Data: PAnsiChar;
  out Scores: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;
function ingot_export_onnx(Model: PIngotModel; Path: PAnsiChar): TIngotStatus;
  cdecl; external IngotLibrary;
function ingot_generate(Model: PIngotModel; Prompt: PAnsiChar; Options: PIngotGenerateOptions;
  out Outputs: PIngotValues): TIngotStatus; cdecl; external IngotLibrary;

{ Raises an EIngotError, with the library's message, unless the status is INGOT_OK. }
procedure IngotCheck(Status: TIngotStatus);

{ Adds a copy of a dense, row-major array, and checks the status. }
procedure IngotAddArray(Values: PIngotValues; const Name: UTF8String; DType: TIngotDType;
  const Shape: array of Int64; Data: Pointer);

implementation

procedure IngotCheck(Status: TIngotStatus);
var
  Error: EIngotError;
begin
  if Status = INGOT_OK then
    Exit;
  Error := EIngotError.Create(string(UTF8String(ingot_last_error)));
  Error.Status := Status;
  raise Error;
end;

procedure IngotAddArray(Values: PIngotValues; const Name: UTF8String; DType: TIngotDType;
  const Shape: array of Int64; Data: Pointer);
var
  Item: TIngotArray;
begin
  Item.DType := DType;
  Item.Rank := Length(Shape);
  Item.Shape := PInt64(@Shape);
  Item.Data := Data;
  IngotCheck(ingot_add_array(Values, PAnsiChar(Name), @Item));
end;

end.
